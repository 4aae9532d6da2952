#include "advisor/recording.h"

#include <algorithm>
#include <set>

#include "advisor/survey.h"
#include "traces/process_log.h"

namespace copysim::advisor {
namespace {

using traces::AllocationId;
using traces::EventId;

/// Visits each field of type `Field`, however deep in `value` it is.
template <class Field, class T>
void for_each_field(T& value, const auto& visit) {
  if constexpr (std::same_as<T, Field>) {
    visit(value);
  } else if constexpr (std::same_as<T, std::string_view>) {
    return;
  } else if constexpr (std::same_as<T, traces::Event>) {
    std::visit([&](auto& record) { for_each_field<Field>(record, visit); }, value);
  } else if constexpr (requires { value.has_value(); }) {
    if (value) for_each_field<Field>(*value, visit);
  } else if constexpr (requires { value.begin(); }) {
    for (auto& item : value) for_each_field<Field>(item, visit);
  } else if constexpr (requires { T::fields(value, [](std::string_view, auto&) {}); }) {
    T::fields(value,
              [&](std::string_view /*key*/, auto& field) { for_each_field<Field>(field, visit); });
  }
}

/// Ids that no record has become `none`.
template <class Id>
void renumber(std::deque<traces::Event>& records) {
  std::vector<Id> ids;
  for (const traces::Event& event : records) {
    std::visit(
        [&](const auto& record) {
          if constexpr (requires { ids.push_back(record.id); }) ids.push_back(record.id);
        },
        event);
  }
  std::ranges::sort(ids);
  for (traces::Event& event : records) {
    for_each_field<Id>(event, [&](Id& id) {
      const auto found = std::ranges::lower_bound(ids, id);
      id = found != ids.end() && *found == id ? Id(found - ids.begin() + 1) : Id::none;
    });
  }
}

/// Shares a log's records out among the recordings.
class RecordSorter {
 public:
  RecordSorter(std::deque<Recording>& recordings, const std::vector<EventRange>& ranges)
      : m_recordings(recordings), m_ranges(ranges), m_known(ranges.size()) {}

  void add(const traces::Event& event) {
    std::visit([this](const auto& record) { this->add_record(record); }, event);
  }
  /// Kernels do not say beforehand that they are under way, so this allows them another stretch.
  [[nodiscard]] bool is_done() const {
    return m_latest >= m_ranges.back().last + stretch_length && m_copying.empty();
  }

 private:
  void add_record(const traces::Site& site) { keep_in_all(site); }
  void add_record(const traces::Library& library) { keep_in_all(library); }
  void add_record(const traces::HipCall& call) { keep(m_latest, call); }
  void add_record(const traces::Wait& wait) { keep(m_latest = traces::number(wait.id), wait); }
  void add_record(const auto& /*other*/) {}

  void add_record(const traces::Call& call) {
    m_latest = traces::number(call.id);
    const bool is_under_way = traces::copies_asynchronously(call) && call.bytes > Bytes{};
    if (keep(m_latest, call) && is_under_way) m_copying.insert(call.id);
  }

  void add_record(const traces::Operation& operation) {
    m_copying.erase(operation.call);
    keep(traces::number(operation.call != EventId::none ? operation.call : operation.id),
         operation);
  }

  void add_record(traces::Allocation allocation) {
    allocation.memory = m_recordings.front().kept(allocation.memory);
    m_allocations[allocation.id] = allocation;
    if (allocation.call != EventId::none) keep(traces::number(allocation.call), allocation);
  }

  void add_record(const traces::Release& release) {
    keep(release.call != EventId::none ? traces::number(release.call) : m_latest, release);
    m_allocations.erase(release.allocation);
  }

  /// As a call, the exit is a step like any other, which a remedy can hold up.
  void add_record(const traces::Exit& exit) {
    keep(m_latest, traces::Call{.id = EventId{UINT64_MAX},
                                .thread = std::max(exit.thread, traces::ThreadId{1}),
                                .name = "exit",
                                .start = exit.at,
                                .end = exit.at,
                                .before = exit.before});
  }

  void keep_in_all(const auto& record) {
    for (const EventRange& range : m_ranges) keep(range.first, record);
  }

  /// Returns false if no recording has the id.
  template <class Record>
  bool keep(std::uint64_t id, const Record& record) {
    const auto range = std::ranges::upper_bound(m_ranges, id, {}, &EventRange::last);
    if (range == m_ranges.end() || id < range->first) return false;
    Recording& recording = m_recordings[range - m_ranges.begin()];
    traces::Event event = record;
    for_each_field<std::string_view>(event,
                                     [&](std::string_view& text) { text = recording.kept(text); });
    for_each_field<AllocationId>(event, [&](AllocationId allocation) {
      if (!m_known[range - m_ranges.begin()].insert(allocation).second) return;
      const auto found = m_allocations.find(allocation);
      if (std::same_as<Record, traces::Allocation> || found == m_allocations.end()) return;
      recording.records.emplace_back(found->second);
    });
    recording.records.push_back(std::move(event));
    return true;
  }

  std::deque<Recording>& m_recordings;
  const std::vector<EventRange>& m_ranges;
  std::vector<std::set<AllocationId>> m_known;  ///< To each recording.
  std::map<AllocationId, traces::Allocation> m_allocations;
  std::set<EventId> m_copying;
  std::uint64_t m_latest = 0;
};

}  // namespace

void Recording::finish() {
  // A call that never returned has no record, and its work is left out with it.
  std::set<EventId> calls{EventId::none};
  for (const traces::Event& event : records) {
    if (const auto* call = std::get_if<traces::Call>(&event)) calls.insert(call->id);
  }
  std::erase_if(records, [&](const traces::Event& event) {
    const auto* operation = std::get_if<traces::Operation>(&event);
    return operation != nullptr && !calls.contains(operation->call);
  });
  renumber<EventId>(records);
  renumber<AllocationId>(records);

  for (std::size_t place = 0; place < records.size(); ++place) {
    const traces::Event& event = records[place];
    if (const auto* site = std::get_if<traces::Site>(&event)) sites[site->id] = site;
    const auto* library = std::get_if<traces::Library>(&event);
    if (library != nullptr && library->name == "HIP") hip_release = library->release;
    if (!std::holds_alternative<traces::HipCall>(event)) index.add(event, {place, 1});
  }
  index.finish();
}

std::deque<Recording> read_recordings(const std::filesystem::path& log,
                                      const std::vector<EventRange>& ranges,
                                      const replay::MachineCosts& machine) {
  std::deque<Recording> recordings;
  while (recordings.size() < ranges.size()) recordings.emplace_back(machine);
  RecordSorter sorter(recordings, ranges);
  traces::ProcessLogReader reader(log);
  reader.catch_up();
  for (const traces::Event* event = reader.next(); event != nullptr && !sorter.is_done();
       event = reader.next()) {
    sorter.add(*event);
  }
  for (Recording& recording : recordings) recording.finish();
  return recordings;
}

}  // namespace copysim::advisor
