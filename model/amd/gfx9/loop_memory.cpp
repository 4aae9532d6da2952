#include "model/amd/gfx9/loop_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace copysim::model::gfx9 {
namespace {

u32 word_at(const std::byte* word) {
  u32 value = 0;
  std::memcpy(&value, word, sizeof value);
  return value;
}

}  // namespace

bool LoopMemory::look_at(const std::byte* word, bool becomes_variable) {
  const auto [entry, is_new] = m_words.try_emplace(word, Word{word_at(word)});
  Word& known = entry->second;
  if (const Allocation* holder = is_new ? m_memory.holder_of(word) : nullptr) {
    known.address = holder->range.begin + (address_of(word) - address_of(holder->data));
    m_allocations.try_emplace(holder->id, holder->range.begin);
  }
  if (!known.varies && (becomes_variable || known.value != word_at(word))) {
    known.varies = true;
    m_has_global_variables |= known.address != 0;
    ++m_revision;
  }
  return known.varies;
}

void LoopMemory::note_poll(const std::byte* word) {
  const Word& known = m_words.at(word);
  if ((m_polled == nullptr || m_polled->varies) && known.address != 0) m_polled = &known;
}

bool LoopMemory::is_undisturbed() const {
  const auto is_mapped = [&](const auto& entry) {
    const Allocation* allocation = m_space.find(entry.second);
    return allocation != nullptr && allocation->id == entry.first;
  };
  const auto is_unchanged = [](const auto& entry) {
    return entry.second.varies || entry.second.value == word_at(entry.first);
  };
  return std::ranges::all_of(m_allocations, is_mapped) &&
         std::ranges::all_of(m_words, is_unchanged);
}

std::optional<std::string> LoopMemory::describe_poll() const {
  if (m_polled == nullptr || m_polled->varies) return std::nullopt;
  return fmt::format("{}, which stays at {}", m_space.describe(m_polled->address), m_polled->value);
}

}  // namespace copysim::model::gfx9
