#include "hsa_shim/api/front.h"

#include <string>

#include "common/demangle.h"
#include "hsa_shim/api/recording.h"

namespace copysim::hsa {
namespace front {

constinit Table inner{};
constinit BackEnd* back_end = nullptr;

namespace {

std::string readable_kernel_name(std::string symbol) {
  if (symbol.ends_with(".kd")) symbol.resize(symbol.size() - 3);
  return demangled(symbol);
}

/// A dispatch names its kernel only by address. This is where a program learns that address.
hsa_status_t get_symbol_info(hsa_executable_symbol_t symbol, hsa_executable_symbol_info_t attribute,
                             void* value) {
  const auto get = inner.hsa_executable_symbol_get_info;
  const hsa_status_t status = get(symbol, attribute, value);
  if (status != HSA_STATUS_SUCCESS || attribute != HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT) {
    return status;
  }
  std::uint32_t length = 0;
  get(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH, &length);
  std::string name(length, '\0');
  get(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME, name.data());
  if_recording([&](traces::Recorder& recorder) {
    recorder.name_kernel(*static_cast<Address*>(value), readable_kernel_name(name));
  });
  return status;
}

}  // namespace
}  // namespace front

Table with_recording(const Table& calls, BackEnd& back_end) {
  front::inner = calls;
  front::back_end = &back_end;
  Table table = calls;
  table.hsa_executable_symbol_get_info = front::get_symbol_info;
  front::wrap_memory_calls(table);
  front::wrap_signal_calls(table);
  return table;
}

}  // namespace copysim::hsa
