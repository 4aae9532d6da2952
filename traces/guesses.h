#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "common/units.h"

namespace copysim::traces {

/// The time during which some step was under way whose length a guessed key of the machine sets.
struct Guesses {
  struct Key {
    std::string name;
    Time time{};
  };

  Time time{};
  std::vector<Key> keys;  ///< The longest first. Their times may overlap.

  /// "a, b, c and 2 more".
  [[nodiscard]] std::string chief_keys() const {
    constexpr std::size_t most_named = 3;
    std::string text;
    for (std::size_t index = 0; index < std::min(keys.size(), most_named); ++index) {
      text += (index == 0 ? "" : ", ") + keys[index].name;
    }
    return keys.size() > most_named ? fmt::format("{} and {} more", text, keys.size() - most_named)
                                    : text;
  }
};

}  // namespace copysim::traces
