#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "common/address.h"
#include "traces/events.h"
#include "traces/packed_record.h"
#include "traces/pageable_regions.h"

namespace copysim::traces {

/// The API call during which something was set in motion.
struct Origin {
  EventId call{};
  ThreadId thread{};
  Time called{};
};

/// Writes one process's records, and gives addresses the ids by which a trace knows them.
/// The API front and the model share it. It is not thread-safe.
class Recorder {
 public:
  using Sink = std::function<void(std::string_view packed)>;

  explicit Recorder(Sink sink) : m_sink(std::move(sink)) {}
  /// For a replay, which writes its own records, and only wants to hear what the hardware finishes.
  explicit Recorder(std::function<void(const Operation&)> listener)
      : m_listener(std::move(listener)) {}

  template <class Record>
  void write(const Record& record) {
    if (m_sink) m_sink(m_packer.pack(record));
    if constexpr (std::same_as<Record, Operation>) {
      if (m_listener) m_listener(record);
    }
  }

  EventId next_event() { return EventId{++m_events}; }
  [[nodiscard]] std::uint64_t event_count() const { return m_events; }

  /// The calling thread's current call. The model stamps it on whatever a doorbell submits.
  static Origin& origin();

  /// A signal is known by the address of its value, and gets its id on first mention.
  SignalId signal_id(Address value) { return signal(value).id; }
  void forget_signal(Address value);

  /// `event` replaced the value, so earlier writers no longer matter.
  void signal_stored(Address value, EventId event, const void* writer);
  /// `event` changed the value relative to what it was. `writer` identifies a queue or thread,
  /// whose later writes imply its earlier ones.
  void signal_updated(Address value, EventId event, const void* writer);
  /// Appends the events that made the signal's value what it is.
  void add_signal_causes(Address value, std::vector<Cause>& causes);
  /// Whether `reader` has yet to be told of another writer's latest change. Marks it as told.
  bool is_news(Address value, const void* reader);

  PageablePlace pageable_place(AddressRange range) { return m_pageable.place_of(range); }

  void name_kernel(Address descriptor, std::string name);
  /// Empty if the kernel was never looked up by name.
  [[nodiscard]] std::string_view kernel_name(Address descriptor) const;

 private:
  struct Signal {
    SignalId id{};
    std::vector<std::pair<const void*, EventId>> writers;
    std::vector<const void*> informed;
  };

  Signal& signal(Address value);

  Sink m_sink;
  std::function<void(const Operation&)> m_listener;
  RecordPacker m_packer;
  PageableRegions m_pageable;
  std::uint64_t m_events = 0;
  std::uint64_t m_signal_count = 0;
  std::unordered_map<Address, Signal> m_signals;
  std::unordered_map<Address, std::string> m_kernel_names;
};

}  // namespace copysim::traces
