#include "checker/call_sites.h"

#include <dlfcn.h>

#include <stdexcept>

namespace copysim::checker {
namespace {

/// HIP itself is up to twenty frames deep.
constexpr std::size_t deepest_stack = 48;
constexpr std::size_t most_sites = 100'000;

std::string_view bytes_of(std::span<const Address> frames) {
  return {reinterpret_cast<const char*>(frames.data()), frames.size_bytes()};
}

}  // namespace

CallSites::CallSites() {
  // libunwind caches frame layouts, which libgcc does not. Linking it would put its own exception
  // unwinder in the program's way.
  void* library = dlopen("libunwind.so.8", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  m_backtrace = reinterpret_cast<decltype(m_backtrace)>(dlsym(library, "unw_backtrace"));
}

Site CallSites::capture() {
  std::array<Address, deepest_stack> buffer;
  const std::span stack =
      std::span{buffer}.first(m_backtrace(reinterpret_cast<void**>(buffer.data()), buffer.size()));
  if (bytes_of(frames(m_latest)) == bytes_of(stack)) return m_latest;
  if (const auto found = m_known.find(bytes_of(stack)); found != m_known.end())
    return m_latest = found->second;
  if (m_stacks.size() == most_sites) return Site::none;

  const auto site = static_cast<Site>(m_stacks.size());
  m_known.emplace(bytes_of(m_stacks.emplace_back(stack.begin(), stack.end())), site);
  return site;
}

}  // namespace copysim::checker
