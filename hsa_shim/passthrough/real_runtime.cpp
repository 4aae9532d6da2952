#include "hsa_shim/passthrough/real_runtime.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "common/give_up.h"
#include "common/libraries.h"
#include "common/run_environment.h"

namespace copysim::hsa {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view library_name = "libhsa-runtime64.so.1";

/// The first library that links to HSA, or else the program.
link_map* first_client() {
  link_map* program = nullptr;
  dlinfo(dlopen(nullptr, RTLD_LAZY), RTLD_DI_LINKMAP, &program);
  for (link_map* object = program; object != nullptr; object = object->l_next) {
    if (links(*object, library_name)) return object;
  }
  return program;
}

/// Where the dynamic linker would have looked for that client, in its order.
std::vector<fs::path> search_path() {
  link_map* client = first_client();
  Dl_serinfo sizes{};
  dlinfo(client, RTLD_DI_SERINFOSIZE, &sizes);
  std::vector<Dl_serinfo> storage(sizes.dls_size / sizeof sizes + 1, sizes);
  dlinfo(client, RTLD_DI_SERINFO, storage.data());

  std::vector<fs::path> folders;
  folders.reserve(sizes.dls_cnt);
  const Dl_serpath* entries = &storage.front().dls_serpath[0];
  for (unsigned index = 0; index < sizes.dls_cnt; ++index)
    folders.emplace_back(entries[index].dls_name);
  // AMD's packages rely on the linker's cache, which that list leaves out.
  const char* rocm = std::getenv("ROCM_PATH");
  folders.push_back(fs::path{rocm != nullptr ? rocm : "/opt/rocm"} / "lib");
  return folders;
}

fs::path find_real_runtime() {
  if (const char* chosen = std::getenv(run_environment::real_runtime)) return chosen;
  std::error_code error;
  for (const fs::path& folder : search_path()) {
    const bool is_ours = fs::exists(folder / "libcopysim_hsa_device.so", error);
    if (!is_ours && fs::exists(folder / library_name, error)) return folder / library_name;
  }
  give_up(fmt::format("there is no ROCr: install {}, or name it in {}", library_name,
                      run_environment::real_runtime));
}

hsa_status_t not_in_this_release() { return HSA_STATUS_ERROR; }

}  // namespace

Table load_real_runtime() {
  const fs::path file = find_real_runtime();
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) give_up(fmt::format("cannot load ROCr: {}", dlerror()));
  void* init = dlsym(library, "hsa_init");
  if (init == nullptr || init == dlsym(RTLD_DEFAULT, "hsa_init")) {
    give_up(fmt::format("{} is not ROCr", file.string()));
  }

  std::array<void*, entry_count> entries{};
  std::ranges::transform(entry_names, entries.begin(), [&](std::string_view name) {
    void* entry = dlsym(library, std::string{name}.c_str());
    return entry != nullptr ? entry : reinterpret_cast<void*>(not_in_this_release);
  });
  return std::bit_cast<Table>(entries);
}

}  // namespace copysim::hsa
