#include "traces/site_table.h"

#include <fmt/core.h>

#include <algorithm>

namespace copysim::traces {
namespace {

/// Far above what a recorder writes. It keeps a damaged trace from asking for all memory.
constexpr std::uint64_t highest_site_id = 1 << 22;

bool mentions(std::string_view call, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return call.find(word) != std::string_view::npos; });
}

}  // namespace

std::string_view CallSite::file_name() const {
  return std::string_view{file}.substr(file.rfind('/') + 1);
}

std::string CallSite::place() const {
  if (line) return fmt::format("{}:{}", file_name(), *line);
  if (file.empty()) return function.empty() ? "(no line of the program)" : function;
  return function.empty() ? std::string{file_name()}
                          : fmt::format("{} in {}", function, file_name());
}

void SiteTable::add(const Site& site) {
  if (site.id == SiteId::none || number(site.id) > highest_site_id) return;
  m_has_hip |= site.call.starts_with("hip");
  const SourceLine own = site.stack.empty() ? SourceLine{} : site.stack.front();
  const CallSite known{std::string{site.call}, std::string{own.file}, own.line,
                       std::string{own.function}};
  const auto [entry, is_new] = m_by_line.try_emplace(
      {known.call, known.file, own.line.value_or(0), own.line ? "" : known.function},
      static_cast<SiteIndex>(m_entries.size()));
  if (is_new) {
    const bool fills = mentions(site.call, {"Memset", "memset", "memory_fill", "EnqueueFill"});
    const bool pins =
        mentions(site.call, {"HostRegister", "HostUnregister", "memory_lock", "memory_unlock"});
    const bool copies = mentions(
        site.call, {"Memcpy", "memcpy", "_copy", "EnqueueRead", "EnqueueWrite", "EnqueueCopy"});
    m_entries.push_back({known, fills || pins || copies, fills, pins});
  }
  m_by_id.resize(std::max<std::size_t>(m_by_id.size(), number(site.id) + 1));
  m_by_id[number(site.id)] = entry->second;
}

}  // namespace copysim::traces
