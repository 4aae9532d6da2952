#include "hip_shim/forward.h"

#include "common/libraries.h"
#include "common/loader_hook.h"
#include "hip_shim/listeners.h"

/// The hook on dlsym that a simulated run has besides this one.
extern "C" __attribute__((weak, visibility("default"))) void* copysim_simulated_dlsym(
    void* library, const char* name);

namespace copysim::hip {
namespace {

constexpr Word error_no_device = 100;

/// A sanitizer calls dlsym before its own string functions work.
bool starts_with(const char* text, const char* start) {
  for (; *start != '\0'; ++text, ++start) {
    if (*text != *start) return false;
  }
  return true;
}

EntryPoint* entry_named(const char* name) {
  const bool is_roctx = starts_with(name, "roctx");
  if (!is_roctx && !starts_with(name, "hip") && !starts_with(name, "_Z24hip")) return nullptr;
  for (EntryPoint& entry : is_roctx ? roctx_entry_points() : hip_entry_points()) {
    if (std::string_view{name} == entry.function.symbol) return &entry;
  }
  return nullptr;
}

/// For a program that opens HIP itself, as Python's ctypes does, or asks whether it has a function.
void* look_up_entry(void* library, const char* name) {
  EntryPoint& entry = *entry_named(name);
  void* const own = reinterpret_cast<void*>(entry.own);
  void* found = libc_dlsym()(library, name);
  if (found == own) {
    // This fails as it would have, and leaves an error for dlerror.
    return real_function(entry) != nullptr ? found : libc_dlsym()(RTLD_NEXT, name);
  }
  // The front stands before one HIP only.
  void* first = nullptr;
  const bool is_fronted =
      found != nullptr && (entry.real.compare_exchange_strong(first, found) || first == found);
  return is_fronted ? own : found;
}

}  // namespace

void* real_function(EntryPoint& entry) {
  if (void* known = entry.real.load(std::memory_order_relaxed)) return known;
  // Another tool may be preloaded too. A plugin's HIP is in no search order but the plugin's.
  void* found = libc_dlsym()(RTLD_NEXT, entry.function.symbol);
  for (const std::string_view name : {hip_library, std::string_view{"libroctx64."},
                                      std::string_view{"librocprofiler-sdk-roctx."}}) {
    const link_map* library = found == nullptr ? library_named(name) : nullptr;
    if (void* handle =
            library != nullptr ? dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD) : nullptr) {
      found = libc_dlsym()(handle, entry.function.symbol);
    }
  }
  return entry.real = found;
}

Word forward(EntryPoint& entry, const std::array<Word, 6>& registers, const StackWords& stack) {
  auto* const real = reinterpret_cast<AnyFunction*>(real_function(entry));
  if (real == nullptr) return error_no_device;

  const Function& function = entry.function;
  Call call{function};
  if (const auto number = static_cast<std::size_t>(function.stream); function.stream >= 0) {
    call.stream =
        number < registers.size() ? registers[number] : stack.words[number - registers.size()];
  }
  const auto& [a, b, c, d, e, f] = registers;
  call.event.order = function.order;
  call.event.arguments = {a, b, c};
  const bool is_programs = begin_call(call);
  const Word result = real(a, b, c, d, e, f, stack);
  if (!is_programs) return result;

  const auto error = static_cast<int>(result);
  if (function.effect == Effect::creates_stream && error == 0) call.stream = *pointer_to<Word>(a);
  end_call(call, error);
  return result;
}

}  // namespace copysim::hip

extern "C" copysim::Lookup copysim_hip_choose_dlsym(copysim::LoaderCall& call) {
  using namespace copysim;
  if (call.first != RTLD_NEXT && hip::entry_named(pointer_to<const char>(call.second)) != nullptr) {
    return hip::look_up_entry;
  }
  return copysim_simulated_dlsym != nullptr ? copysim_simulated_dlsym : libc_dlsym();
}

COPYSIM_LOADER_HOOK(dlsym, copysim_hip_choose_dlsym);
