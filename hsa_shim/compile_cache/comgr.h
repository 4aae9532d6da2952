#pragma once

#include <amd_comgr.h>

#include <string>
#include <vector>

namespace copysim::compile_cache {

/// One input or output of the compiler.
struct Data {
  amd_comgr_data_kind_t kind{};
  std::string name;
  std::string bytes;
};

/// What an action is told to do, besides its inputs.
struct Settings {
  amd_comgr_language_t language{};
  bool logging = false;
  std::string isa;
  std::vector<std::string> options;
};

/// AMD's compiler library, as HIP has loaded it. Any call that fails throws.
class Comgr {
 public:
  explicit Comgr(void* library) : m_library(library) {}

  /// Later versions have settings that `settings` cannot see, and then a cache of their own.
  [[nodiscard]] bool has_known_version() const;
  [[nodiscard]] Settings settings(amd_comgr_action_info_t info) const;
  [[nodiscard]] std::vector<Data> contents(amd_comgr_data_set_t set) const;
  void add(amd_comgr_data_set_t set, const Data& data) const;

 private:
  void* m_library;
};

}  // namespace copysim::compile_cache
