#include "traces/recorder.h"

#include <algorithm>

namespace copysim::traces {

Origin& Recorder::origin() {
  thread_local Origin current;
  return current;
}

Recorder::Signal& Recorder::signal(Address value) {
  // An SDMA engine polls the two halves of a value separately.
  Signal& entry = m_signals[align_down(value, 8_B)];
  if (entry.id == SignalId::none) entry.id = SignalId{++m_signal_count};
  return entry;
}

void Recorder::forget_signal(Address value) { m_signals.erase(value); }

void Recorder::signal_stored(Address value, EventId event, const void* writer) {
  signal(value).writers.clear();
  signal_updated(value, event, writer);
}

void Recorder::signal_updated(Address value, EventId event, const void* writer) {
  Signal& entry = signal(value);
  std::erase_if(entry.writers, [&](const auto& earlier) { return earlier.first == writer; });
  if (event != EventId::none) entry.writers.emplace_back(writer, event);
  entry.informed.assign(1, writer);
}

void Recorder::add_signal_causes(Address value, std::vector<Cause>& causes) {
  const Signal& entry = signal(value);
  for (const auto& [writer, event] : entry.writers) {
    const Cause cause{.event = event, .signal = entry.id};
    const auto same = [&](Cause other) {
      return other.event == cause.event && other.signal == cause.signal;
    };
    if (std::ranges::none_of(causes, same)) causes.push_back(cause);
  }
}

bool Recorder::is_news(Address value, const void* reader) {
  Signal& entry = signal(value);
  if (entry.writers.empty() || std::ranges::count(entry.informed, reader) != 0) return false;
  entry.informed.push_back(reader);
  return true;
}

void Recorder::name_kernel(Address descriptor, std::string name) {
  m_kernel_names[descriptor] = std::move(name);
}

std::string_view Recorder::kernel_name(Address descriptor) const {
  const auto found = m_kernel_names.find(descriptor);
  return found == m_kernel_names.end() ? std::string_view{} : found->second;
}

}  // namespace copysim::traces
