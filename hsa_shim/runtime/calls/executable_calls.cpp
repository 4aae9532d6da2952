#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "hsa_shim/runtime/calls/entry.h"

namespace copysim::hsa {
namespace {

using Symbol = Executable::Symbol;

constexpr std::uint32_t oldest_code_object = 3;

std::shared_ptr<CodeBytes> copy_of(const void* bytes, size_t size) {
  require(bytes != nullptr && size != 0);
  const auto* first = static_cast<const std::byte*>(bytes);
  return std::make_shared<CodeBytes>(first, first + size);
}

void reader_from_memory(Runtime& runtime, const void* bytes, size_t size,
                        hsa_code_object_reader_t* result) {
  require(result != nullptr);
  *result = runtime.readers.add(copy_of(bytes, size));
}

void reader_from_file(Runtime& runtime, hsa_file_t file, hsa_code_object_reader_t* result) {
  require(result != nullptr);
  struct stat about {};
  require(fstat(file, &about) == 0, HSA_STATUS_ERROR_INVALID_FILE);
  auto bytes = std::make_shared<CodeBytes>(about.st_size);
  require(pread(file, bytes->data(), bytes->size(), 0) == about.st_size,
          HSA_STATUS_ERROR_INVALID_FILE);
  *result = runtime.readers.add(std::move(bytes));
}

void destroy_reader(Runtime& runtime, hsa_code_object_reader_t reader) {
  runtime.readers.remove(reader);
}

void deserialize(Runtime& runtime, void* bytes, size_t size, const char* /*options*/,
                 hsa_code_object_t* result) {
  require(result != nullptr);
  *result = runtime.code_objects.add(copy_of(bytes, size));
}

hsa_status_t serialize(Runtime& runtime, hsa_code_object_t object,
                       hsa_status_t (*allocate)(size_t, hsa_callback_data_t, void**),
                       hsa_callback_data_t data, const char* /*options*/, void** bytes,
                       size_t* size) {
  require(allocate != nullptr && bytes != nullptr && size != nullptr);
  const std::shared_ptr<CodeBytes> file = runtime.code_objects[object];
  const session::InProgram in_program(runtime.session);
  *size = file->size();
  const hsa_status_t status = allocate(*size, data, bytes);
  if (status == HSA_STATUS_SUCCESS) std::ranges::copy(*file, static_cast<std::byte*>(*bytes));
  return status;
}

void destroy_code_object(Runtime& runtime, hsa_code_object_t object) {
  runtime.code_objects.remove(object);
}

void create_executable(Runtime& runtime, hsa_profile_t profile,
                       hsa_default_float_rounding_mode_t rounding, const char* /*options*/,
                       hsa_executable_t* result) {
  require(result != nullptr && profile <= HSA_PROFILE_FULL &&
          rounding <= HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR);
  auto executable = std::make_shared<Executable>(runtime.platform);
  executable->profile = profile;
  executable->rounding = rounding;
  *result = runtime.executables.add(std::move(executable));
}

void create_in_state(Runtime& runtime, hsa_profile_t profile, hsa_executable_state_t state,
                     const char* options, hsa_executable_t* result) {
  require(state <= HSA_EXECUTABLE_STATE_FROZEN);
  create_executable(runtime, profile, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, options, result);
  runtime.executables[*result]->frozen = state == HSA_EXECUTABLE_STATE_FROZEN;
}

void destroy_executable(Runtime& runtime, hsa_executable_t executable) {
  for (const Symbol& symbol : runtime.executables[executable]->symbols()) {
    if (symbol.handle.handle != 0) runtime.symbols.remove(symbol.handle);
  }
  runtime.executables.remove(executable);
}

Address load_object(Runtime& runtime, Executable& executable, hsa_agent_t agent,
                    const CodeBytes& file) {
  const NodeId gpu = runtime.system.gpu(agent).node;
  const CodeObject object = CodeObject::read(file);
  if (object.version < oldest_code_object) {
    runtime.fail_as_unsupported(fmt::format("code objects of version {}", object.version));
  }
  return executable.load(object, gpu, model::MemoryKind::device);
}

void load_from_reader(Runtime& runtime, hsa_executable_t handle, hsa_agent_t agent,
                      hsa_code_object_reader_t reader, const char* /*options*/,
                      hsa_loaded_code_object_t* loaded) {
  Executable& executable = *runtime.executables[handle];
  const Address address = load_object(runtime, executable, agent, *runtime.readers[reader]);
  if (loaded != nullptr) *loaded = {address};
}

void load_code_object(Runtime& runtime, hsa_executable_t handle, hsa_agent_t agent,
                      hsa_code_object_t object, const char* /*options*/) {
  Executable& executable = *runtime.executables[handle];
  load_object(runtime, executable, agent, *runtime.code_objects[object]);
}

void freeze(Runtime& runtime, hsa_executable_t executable, const char* /*options*/) {
  require(!std::exchange(runtime.executables[executable]->frozen, true),
          HSA_STATUS_ERROR_FROZEN_EXECUTABLE);
}

void executable_info(Runtime& runtime, hsa_executable_t handle, hsa_executable_info_t attribute,
                     void* value) {
  require(value != nullptr);
  const Executable& executable = *runtime.executables[handle];
  switch (attribute) {
    case HSA_EXECUTABLE_INFO_PROFILE: return answer<uint32_t>(value, executable.profile);
    case HSA_EXECUTABLE_INFO_STATE: return answer<uint32_t>(value, executable.frozen ? 1 : 0);
    case HSA_EXECUTABLE_INFO_DEFAULT_FLOAT_ROUNDING_MODE:
      return answer<uint32_t>(value, executable.rounding);
  }
  require(false);
}

/// Loading has already refused whatever validation could find.
void validate(Runtime& runtime, hsa_executable_t executable, uint32_t* result) {
  static_cast<void>(runtime.executables[executable]);
  require(result != nullptr);
  *result = 0;
}

void validate_with_options(Runtime& runtime, hsa_executable_t executable, const char* /*options*/,
                           uint32_t* result) {
  validate(runtime, executable, result);
}

void define_for_program(Runtime& runtime, hsa_executable_t executable, const char* name,
                        void* address) {
  require(name != nullptr);
  runtime.executables[executable]->define({.name = name, .address = address_of(address)});
}

template <bool Constant>
void define_for_agent(Runtime& runtime, hsa_executable_t executable, hsa_agent_t agent,
                      const char* name, void* address) {
  require(name != nullptr);
  runtime.executables[executable]->define({.name = name,
                                           .gpu = runtime.system.agent(agent).node,
                                           .address = address_of(address),
                                           .is_constant = Constant});
}

}  // namespace

void add_executable_calls(Table& table) {
  bind<reader_from_memory>(table, &Table::hsa_code_object_reader_create_from_memory);
  bind<reader_from_file>(table, &Table::hsa_code_object_reader_create_from_file);
  bind<destroy_reader>(table, &Table::hsa_code_object_reader_destroy);
  bind<deserialize>(table, &Table::hsa_code_object_deserialize);
  bind<serialize>(table, &Table::hsa_code_object_serialize);
  bind<destroy_code_object>(table, &Table::hsa_code_object_destroy);
  bind<create_executable>(table, &Table::hsa_executable_create_alt);
  bind<create_in_state>(table, &Table::hsa_executable_create);
  bind<destroy_executable>(table, &Table::hsa_executable_destroy);
  bind<load_from_reader>(table, &Table::hsa_executable_load_agent_code_object);
  bind<load_code_object>(table, &Table::hsa_executable_load_code_object);
  bind<freeze>(table, &Table::hsa_executable_freeze);
  bind<executable_info>(table, &Table::hsa_executable_get_info);
  bind<validate>(table, &Table::hsa_executable_validate);
  bind<validate_with_options>(table, &Table::hsa_executable_validate_alt);
  bind<define_for_program>(table, &Table::hsa_executable_global_variable_define);
  bind<define_for_agent<false>>(table, &Table::hsa_executable_agent_global_variable_define);
  bind<define_for_agent<true>>(table, &Table::hsa_executable_readonly_variable_define);
}

}  // namespace copysim::hsa
