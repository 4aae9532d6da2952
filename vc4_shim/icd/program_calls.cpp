// Programs. Building takes no simulated time.

#include <algorithm>
#include <array>
#include <sstream>

#include "vc4_shim/icd/entry.h"

namespace copysim::opencl {
namespace {

using BuildNotify = void (*)(cl_program, void*);

/// A binary is this, a byte for its type, and bitcode.
constexpr std::string_view binary_prefix = "copysim VideoCore program 1\n";

std::string binary_of(const Program& program) {
  if (program.binary_type == CL_PROGRAM_BINARY_TYPE_NONE) return {};
  return std::string{binary_prefix} + static_cast<char>(program.binary_type) + program.bitcode;
}

void check_build_call(cl_uint count, const cl_device_id* devices, BuildNotify notify,
                      const void* user_data) {
  require((count == 0) == (devices == nullptr) && (notify != nullptr || user_data == nullptr));
  for (cl_device_id device : std::span{devices, count}) check_device(device);
}

cl_program create_from_source(Runtime& runtime, cl_context context, cl_uint count,
                              const char** strings, const std::size_t* lengths) {
  const auto program = std::make_shared<Program>();
  program->context = runtime.find<Context>(context);
  require(count != 0 && strings != nullptr);
  program->source.emplace();
  for (cl_uint index = 0; index < count; ++index) {
    require(strings[index] != nullptr);
    const std::size_t length = lengths != nullptr ? lengths[index] : 0;
    // A length often takes in the final NUL.
    program->source->append(strings[index],
                            strnlen(strings[index], length != 0 ? length : SIZE_MAX >> 1));
  }
  return runtime.hand_out(program);
}

cl_program create_from_binary(Runtime& runtime, cl_context context, cl_uint count,
                              const cl_device_id* devices, const std::size_t* lengths,
                              const unsigned char** binaries, cl_int* statuses) {
  const auto program = std::make_shared<Program>();
  program->context = runtime.find<Context>(context);
  require(count != 0);
  check_build_call(count, devices, nullptr, nullptr);
  require(lengths != nullptr && binaries != nullptr);
  const auto conclude = [&](bool is_good, cl_int error) {
    if (statuses != nullptr) std::fill_n(statuses, count, is_good ? CL_SUCCESS : error);
    require(is_good, error);
  };
  conclude(*lengths != 0 && *binaries != nullptr, CL_INVALID_VALUE);

  const std::string_view binary(reinterpret_cast<const char*>(*binaries), *lengths);
  conclude(binary.starts_with(binary_prefix) && binary.size() > binary_prefix.size() &&
               is_bitcode(binary.substr(binary_prefix.size() + 1)),
           CL_INVALID_BINARY);
  program->binary_type = static_cast<unsigned char>(binary[binary_prefix.size()]);
  program->bitcode = binary.substr(binary_prefix.size() + 1);
  return runtime.hand_out(program);
}

struct BuildRequest {
  const char* options;
  BuildNotify notify;
  void* user_data;
  cl_program_binary_type type;
  cl_int bad_options;
  cl_int failure;
};

/// `make_bitcode` is the step that differs. Returns the call's error code.
cl_int build(Runtime& runtime, Program& program, const BuildRequest& request,
             const std::function<void()>& make_bitcode) {
  require(program.kernels == 0, CL_INVALID_OPERATION);
  program.options = request.options != nullptr ? request.options : "";
  // As in PoCL, a build from source with no options at all has it too.
  program.has_argument_info = !program.source || request.options == nullptr ||
                              program.options.find("-cl-kernel-arg-info") != std::string::npos;
  program.log.clear();
  program.executable.reset();
  cl_int code = CL_SUCCESS;
  try {
    make_bitcode();
    if (request.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE) {
      program.executable = std::make_unique<Executable>(program.bitcode, runtime.async_library());
    }
    program.binary_type = request.type;
  } catch (const BuildError& error) {
    program.log += error.what();
    if (program.source) program.binary_type = CL_PROGRAM_BINARY_TYPE_NONE;
    code =
        dynamic_cast<const OptionError*>(&error) != nullptr ? request.bad_options : request.failure;
  }
  program.status = code == CL_SUCCESS ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
  if (request.notify != nullptr) {
    const session::InProgram in_program(runtime.session);
    request.notify(program.handle(), request.user_data);
  }
  return code;
}

void compile_source(Program& program, const Headers& headers) {
  Compiled compiled = compile(*program.source, program.options, headers);
  program.bitcode = std::move(compiled.bitcode);
  program.log = std::move(compiled.log);
}

void build_program(Runtime& runtime, cl_program handle, cl_uint count, const cl_device_id* devices,
                   const char* options, BuildNotify notify, void* user_data) {
  const auto program = runtime.find<Program>(handle);
  check_build_call(count, devices, notify, user_data);
  require(program->source || !program->bitcode.empty(), CL_INVALID_BINARY);
  const cl_int code = build(runtime, *program,
                            {options, notify, user_data, CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
                             CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE},
                            [&] {
                              if (program->source) compile_source(*program, {});
                            });
  require(code == CL_SUCCESS, code);
}

void compile_program(Runtime& runtime, cl_program handle, cl_uint count,
                     const cl_device_id* devices, const char* options, cl_uint header_count,
                     const cl_program* header_programs, const char** names, BuildNotify notify,
                     void* user_data) {
  const auto program = runtime.find<Program>(handle);
  check_build_call(count, devices, notify, user_data);
  require((header_count == 0) == (header_programs == nullptr) &&
          (header_count == 0) == (names == nullptr));
  require(program->source.has_value(), CL_INVALID_OPERATION);
  Headers headers;
  for (cl_uint index = 0; index < header_count; ++index) {
    const auto header = runtime.find<Program>(header_programs[index]);
    require(header->source && names[index] != nullptr);
    headers.emplace(names[index], *header->source);
  }
  const cl_int code = build(runtime, *program,
                            {options, notify, user_data, CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                             CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE},
                            [&] { compile_source(*program, headers); });
  require(code == CL_SUCCESS, code);
}

cl_program_binary_type linked_type(const char* options) {
  constexpr auto permissions = std::to_array<std::string_view>(
      {"-enable-link-options", "-cl-denorms-are-zero", "-cl-no-signed-zeros",
       "-cl-no-signed-zeroes", "-cl-unsafe-math-optimizations", "-cl-finite-math-only",
       "-cl-fast-relaxed-math"});
  cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  std::istringstream words(options != nullptr ? options : "");
  for (std::string word; words >> word;) {
    if (word == "-create-library") {
      type = CL_PROGRAM_BINARY_TYPE_LIBRARY;
    } else {
      require(std::ranges::count(permissions, word) != 0, CL_INVALID_LINKER_OPTIONS);
    }
  }
  return type;
}

/// A program that did not link is returned too, for its log.
HandleAndError<cl_program> link_programs(Runtime& runtime, cl_context context, cl_uint count,
                                         const cl_device_id* devices, const char* options,
                                         cl_uint input_count, const cl_program* inputs,
                                         BuildNotify notify, void* user_data) {
  const auto program = std::make_shared<Program>();
  program->context = runtime.find<Context>(context);
  check_build_call(count, devices, notify, user_data);
  require(input_count != 0 && inputs != nullptr);
  const cl_program_binary_type type = linked_type(options);
  std::vector<std::string_view> objects;
  for (cl_program handle : std::span{inputs, input_count}) {
    const auto input = runtime.find<Program>(handle);
    require(input->binary_type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT ||
                input->binary_type == CL_PROGRAM_BINARY_TYPE_LIBRARY,
            CL_INVALID_OPERATION);
    objects.push_back(input->bitcode);
  }
  return {runtime.hand_out(program), build(runtime, *program,
                                           {options, notify, user_data, type,
                                            CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE},
                                           [&] { program->bitcode = link(objects); })};
}

/// The value is a list of places to put each device's binary.
void get_binaries(const Program& program, std::size_t room, void* value, std::size_t* size) {
  require(value == nullptr || room >= sizeof(char*));
  if (size != nullptr) *size = sizeof(char*);
  if (char* place = value != nullptr ? *static_cast<char**>(value) : nullptr) {
    std::ranges::copy(binary_of(program), place);
  }
}

void get_program_info(Runtime& runtime, cl_program handle, cl_program_info name, std::size_t room,
                      void* value, std::size_t* size) {
  const auto program = runtime.find<Program>(handle);
  const Reply reply(room, value, size);
  switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT: return reply.one<cl_uint>(program->references);
    case CL_PROGRAM_CONTEXT: return reply.one<cl_context>(program->context->handle());
    case CL_PROGRAM_NUM_DEVICES: return reply.one<cl_uint>(1);
    case CL_PROGRAM_DEVICES: return reply.one<cl_device_id>(the_device());
    case CL_PROGRAM_SOURCE: return reply.text(program->source.value_or(""));
    case CL_PROGRAM_BINARY_SIZES: return reply.one<std::size_t>(binary_of(*program).size());
    case CL_PROGRAM_BINARIES: return get_binaries(*program, room, value, size);
    case CL_PROGRAM_NUM_KERNELS:
      return reply.one<std::size_t>(program->built().signatures().size());
    case CL_PROGRAM_KERNEL_NAMES: {
      std::string names;
      for (const Signature& kernel : program->built().signatures()) {
        names += (names.empty() ? "" : ";") + kernel.name;
      }
      return reply.text(names);
    }
    default: throw Refusal{CL_INVALID_VALUE};
  }
}

void get_build_info(Runtime& runtime, cl_program handle, cl_device_id device,
                    cl_program_build_info name, std::size_t room, void* value, std::size_t* size) {
  const auto program = runtime.find<Program>(handle);
  check_device(device);
  const Reply reply(room, value, size);
  switch (name) {
    case CL_PROGRAM_BUILD_STATUS: return reply.one<cl_build_status>(program->status);
    case CL_PROGRAM_BUILD_OPTIONS: return reply.text(program->options);
    case CL_PROGRAM_BUILD_LOG: return reply.text(program->log);
    case CL_PROGRAM_BINARY_TYPE: return reply.one<cl_program_binary_type>(program->binary_type);
    default: throw Refusal{CL_INVALID_VALUE};
  }
}

}  // namespace

void add_program_calls(cl_icd_dispatch& table) {
  bind<create_from_source>(table.clCreateProgramWithSource);
  bind<create_from_binary>(table.clCreateProgramWithBinary);
  bind<retain<Program>>(table.clRetainProgram);
  bind<release<Program>>(table.clReleaseProgram);
  bind<build_program>(table.clBuildProgram, "clBuildProgram");
  bind<compile_program>(table.clCompileProgram, "clCompileProgram");
  bind<link_programs>(table.clLinkProgram, "clLinkProgram");
  bind<get_program_info>(table.clGetProgramInfo);
  bind<get_build_info>(table.clGetProgramBuildInfo);
}

}  // namespace copysim::opencl
