// Reads the input as a code object. Whatever it accepts must lie within the image that it asks for.

#include <cstdint>
#include <cstdlib>

#include "hsa_shim/runtime/code_object.h"
#include "hsa_shim/runtime/status_error.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace copysim;
  try {
    const auto object = hsa::CodeObject::read(std::as_bytes(std::span{data, size}));
    const auto require_inside = [&](Address address, std::size_t length) {
      if (address > object.size.count() || length > object.size.count() - address) std::abort();
    };
    for (const auto& segment : object.segments)
      require_inside(segment.address, segment.bytes.size());
    for (const auto& symbol : object.symbols)
      require_inside(symbol.address, symbol.is_kernel ? 64 : symbol.size.count());
    for (const auto& relocation : object.relocations) require_inside(relocation.place, 8);
  } catch (const hsa::StatusError&) {
    return 0;
  }
  return 0;
}
