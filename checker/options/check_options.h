#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace copysim::checker {

/// They reach a program's processes through their environment.
struct CheckOptions {
  static CheckOptions from_environment();
  void add_to(std::map<std::string, std::string>& environment) const;
  /// Throws InputError.
  void add_suppressions(const std::string& path);
  /// Than every run gets.
  [[nodiscard]] bool asks_for_more() const {
    return memory || strict_threads || !injections.empty();
  }

  bool disabled = false;
  /// Plain loads and stores are checked too.
  bool memory = false;
  /// Only synchronisation that the hooks see orders the program's threads.
  bool strict_threads = false;
  std::string suppressions;
  std::vector<std::string> injections;
  std::uint64_t seed = 1;
};

}  // namespace copysim::checker
