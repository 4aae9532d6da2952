#pragma once

#include <stdexcept>

namespace copysim {

/// Something the user gave us is wrong. The message names it, and the command exits 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace copysim
