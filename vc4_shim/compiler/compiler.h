#pragma once

#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "vc4_shim/device/kernel_code.h"

/// From OpenCL C to host code that calls the device. Programs travel as bitcode for 32-bit SPIR.
namespace copysim::opencl {

/// Its text is the build log.
struct BuildError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct OptionError : BuildError {
  using BuildError::BuildError;
};

/// The extensions of the language, as the device reports them.
inline constexpr std::string_view language_extensions =
    "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics "
    "cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics "
    "cl_khr_local_int32_extended_atomics";
/// Those that VC4CLStdLib adds, and that clang does not know.
inline constexpr std::string_view library_extensions =
    "cl_nv_pragma_unroll cl_arm_core_id cl_ext_atomic_counters_32 cl_arm_integer_dot_product_int8 "
    "cl_arm_integer_dot_product_accumulate_int8 cl_arm_integer_dot_product_accumulate_int16 "
    "cl_arm_integer_dot_product_accumulate_saturate_int8";

struct Compiled {
  std::string bitcode;
  std::string log;
};

using Headers = std::map<std::string, std::string>;  ///< By the name that includes them.

/// Throws BuildError or OptionError.
Compiled compile(std::string_view source, std::string_view options, const Headers& headers = {});

/// Makes a library of async copies from a file like VC4CLStdLib's _async.h. Throws BuildError.
std::string compile_async_header(const std::string& path);
std::string_view own_async_library(bool better);

[[nodiscard]] bool is_bitcode(std::string_view bytes);
/// Throws BuildError.
std::string link(std::span<const std::string_view> objects);

/// The two ways in which a kernel is compiled.
enum class Form {
  timed,       ///< Optimised, as VC4C would. It calls device_calls.
  as_written,  ///< With the source's own accesses and barriers. It calls checked_calls.
};

/// A program that has all its built-ins.
class Executable {
 public:
  /// Throws BuildError.
  Executable(std::string_view bitcode, std::string_view async_library);
  ~Executable();
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  [[nodiscard]] const std::vector<Signature>& signatures() const { return m_signatures; }
  /// Generates it on first use. Throws BuildError.
  std::shared_ptr<const KernelCode> code(const Signature& kernel, Form form = Form::timed);

 private:
  struct Program;
  std::unique_ptr<Program> m_program;
  std::vector<Signature> m_signatures;
  std::map<std::pair<std::string, Form>, std::shared_ptr<const KernelCode>> m_code;
};

}  // namespace copysim::opencl
