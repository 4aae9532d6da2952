#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>

namespace copysim::testing {

/// The path of a file in memory that holds the input until the next call.
inline std::string input_file(const std::uint8_t* data, std::size_t size) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) < 0) std::abort();
  return "/proc/self/fd/" + std::to_string(file);
}

}  // namespace copysim::testing
