#pragma once

#include <alloca.h>

#include <cstddef>
#include <span>

namespace copysim::preload {

/// The environment for a child. A wrapper that sets LD_PRELOAD, or empties the environment, would
/// put its children out of the run's sight, so this puts back what they need. It uses no heap,
/// since the caller may be the child of a vfork.
class InheritedEnvironment {
 public:
  /// Returns `start(environment)`. `given` may be null.
  static auto with(char* const* given, auto start) {
    InheritedEnvironment environment(given);
    const std::size_t entries = environment.m_given.size() + 2 * most_variables + 1;
    return start(environment.complete(static_cast<char**>(alloca(entries * sizeof(char*))),
                                      static_cast<char*>(alloca(environment.text_size()))));
  }

  /// How many variables a run may set.
  static constexpr std::size_t most_variables = 32;

 private:
  explicit InheritedEnvironment(char* const* given);

  [[nodiscard]] std::size_t text_size() const;
  /// Returns the given environment itself if it lacks nothing.
  char* const* complete(char** entries, char* text) const;

  std::span<char* const> m_given;
};

}  // namespace copysim::preload
