#include "hsa_shim/compile_cache/action_key.h"

#include <fmt/core.h>
#include <link.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <initializer_list>

namespace copysim::compile_cache {
namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [text](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

/// Debian's comgr leaves the compiling to shared libraries, which can be upgraded without it.
std::string compiler_files() {
  std::string files;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* list) {
        struct stat file {};
        if (mentions(library->dlpi_name, {"libamd_comgr", "libLLVM", "libclang", "liblld"}) &&
            stat(library->dlpi_name, &file) == 0) {
          *static_cast<std::string*>(list) +=
              digest_of(library->dlpi_name) +
              fmt::format("{:16x}{:16x}", file.st_size, file.st_mtime);
        }
        return 0;
      },
      &files);
  return files;
}

}  // namespace

std::string digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

bool is_self_contained(const Settings& settings, std::span<const Data> inputs) {
  const auto looks_outside = [](std::string_view text) {
    return mentions(text, {"include", "import", "__DATE__", "__TIME"});
  };
  const auto source_looks_outside = [&](const Data& data) {
    return data.kind != AMD_COMGR_DATA_KIND_PRECOMPILED_HEADER && looks_outside(data.bytes);
  };
  const bool is_opencl = settings.language == AMD_COMGR_LANGUAGE_OPENCL_1_2 ||
                         settings.language == AMD_COMGR_LANGUAGE_OPENCL_2_0;
  return is_opencl && std::ranges::none_of(settings.options, looks_outside) &&
         std::ranges::none_of(inputs, source_looks_outside);
}

std::string action_key(amd_comgr_action_kind_t kind, const Settings& settings,
                       std::span<const Data> inputs) {
  std::string parts = fmt::format("{} {} {} {}{}", int{kind}, int{settings.language},
                                  settings.logging, digest_of(settings.isa), compiler_files());
  for (const std::string& option : settings.options) parts += digest_of(option);
  for (const Data& data : inputs) {
    parts += fmt::format(" {} {}{}", int{data.kind}, digest_of(data.name), digest_of(data.bytes));
  }
  return digest_of(parts);
}

}  // namespace copysim::compile_cache
