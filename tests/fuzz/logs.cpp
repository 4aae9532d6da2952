// Reads the input as measurements: a benchmark's log, or any other kind that calibration takes.

#include "cli/accuracy/data_files.h"
#include "common/input_error.h"
#include "input_file.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    copysim::accuracy::read_data(copysim::testing::input_file(data, size), {.machine = "mi50"});
  } catch (const copysim::InputError&) {
    return 0;
  }
  return 0;
}
