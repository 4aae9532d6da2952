#include "traces/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace copysim::traces {
namespace {

/// Threads take their ids as track numbers, and hardware follows them.
constexpr std::uint64_t first_hardware_track = 1'000'000;

[[gnu::always_inline]] inline void add_microseconds(JsonBuffer& json, std::string_view key,
                                                    Time time) {
  const auto fraction = time.count() % 1000;
  const auto digit = [&](int place) { return static_cast<char>('0' + fraction / place % 10); };
  const std::array decimals{'.', digit(100), digit(10), digit(1)};
  json.add(",\"", key, "\":", time.count() / 1000,
           std::string_view{decimals.data(), decimals.size()});
}

std::string title(const Operation& operation) {
  if (operation.direction) {
    return std::string{name_of(operation.work)}.append(" ").append(name_of(*operation.direction));
  }
  const bool named = operation.kernel && !operation.kernel->name.empty();
  return std::string{named ? operation.kernel->name : name_of(operation.work)};
}

void add_arguments(JsonBuffer& json, const Operation& operation) {
  json.add(R"("id":)", number(operation.id), R"(,"call":)", number(operation.call),
           R"(,"queued_ns":)", (operation.start - operation.submitted).count());
  if (operation.direction) json.add(R"(,"copy_bytes":)", operation.bytes.count());
  if (operation.engine) json.add(R"(,"engine":)", *operation.engine);
  if (operation.kernel) json.add(R"(,"kernel":)", Quoted{operation.kernel->name});
}

}  // namespace

TimelineWriter::TimelineWriter(std::ostream& out) : m_out(out) {
  m_json.add(R"({"displayTimeUnit":"ns","traceEvents":[)");
}

void TimelineWriter::add(const Event& event) {
  std::visit([this](const auto& record) { add_record(record); }, event);
  m_json.drain_into(m_out);
}

void TimelineWriter::finish() { m_out << m_json.text() << "\n]}\n"; }

void TimelineWriter::add_record(const Process& process) {
  ++m_process;
  m_lanes.clear();
  open_event(0, "M");
  m_json.add(R"(,"name":"process_name","args":{"name":)", Quoted{process.program}, "}}");
}

void TimelineWriter::add_record(const Thread& thread) {
  name_track(number(thread.id), fmt::format("{} thread {}", thread.role, number(thread.id)));
}

void TimelineWriter::add_record(const Call& call) {
  m_arguments.clear();
  m_arguments.add(R"("id":)", number(call.id));
  if (call.bytes) m_arguments.add(R"(,"bytes":)", call.bytes->count());
  if (call.error) m_arguments.add(R"(,"error":)", *call.error);
  slice(number(call.thread), "call", call.name, call.start, call.end, m_arguments.text());
}

void TimelineWriter::add_record(const Wait& wait) {
  m_arguments.clear();
  m_arguments.add(R"("signal":)", number(wait.signal), R"(,"satisfied":)",
                  wait.satisfied ? "true" : "false");
  slice(number(wait.thread), "wait", wait.name, wait.start, wait.end, m_arguments.text());
}

void TimelineWriter::add_record(const Operation& operation) {
  const std::string name = title(operation);
  m_arguments.clear();
  add_arguments(m_arguments, operation);
  const auto draw_on = [&](std::uint64_t track, std::string_view category) {
    slice(track, category, name, operation.start, operation.end, m_arguments.text());
  };

  const bool by_the_thread_itself = operation.engine == Engine::cpu && operation.unit.empty();
  const std::uint64_t track = by_the_thread_itself
                                  ? number(operation.thread)
                                  : free_lane(operation.unit, operation.start, operation.end);
  draw_on(track, name_of(operation.work));
  if (!by_the_thread_itself && operation.call != EventId::none) arrow(operation, track);
  for (const std::string_view link : operation.links) {
    draw_on(free_lane(link, operation.start, operation.end), "link");
  }
}

void TimelineWriter::add_record(const VpmDma& dma) {
  const std::string_view engine = dma.access == Access::read ? "gpu0.vpm_load" : "gpu0.vpm_store";
  slice(free_lane(engine, dma.start, dma.end), "copy", fmt::format("QPU {}", dma.qpu), dma.start,
        dma.end, fmt::format(R"("rows":{},"row_bytes":{})", dma.rows, dma.row_bytes.count()));
}

void TimelineWriter::add_record(const Finding& finding) {
  open_event(0, "i");
  m_json.add(R"(,"s":"p","name":)", finding.kind);
  add_microseconds(m_json, "ts", finding.at);
  m_json.add(R"(,"args":{"message":)", Quoted{finding.message}, "}}");
}

std::uint64_t TimelineWriter::free_lane(std::string_view name, Time start, Time end) {
  auto entry = m_lanes.find(name);
  if (entry == m_lanes.end()) entry = m_lanes.try_emplace(std::string{name}).first;
  std::vector<Lane>& lanes = entry->second;
  auto lane = std::ranges::find_if(lanes, [&](Lane each) { return each.free_from <= start; });
  if (lane == lanes.end()) {
    lane = lanes.insert(lane, {.track = first_hardware_track + m_hardware_tracks++});
    name_track(lane->track,
               lanes.size() == 1 ? std::string{name} : fmt::format("{} ({})", name, lanes.size()));
  }
  lane->free_from = end;
  return lane->track;
}

void TimelineWriter::name_track(std::uint64_t track, std::string_view name) {
  open_event(track, "M");
  m_json.add(R"(,"name":"thread_name","args":{"name":)", Quoted{name}, "}}");
}

void TimelineWriter::slice(std::uint64_t track, std::string_view category, std::string_view name,
                           Time start, Time end, std::string_view arguments) {
  open_event(track, "X");
  m_json.add(R"(,"cat":")", category, R"(","name":)", Quoted{name});
  add_microseconds(m_json, "ts", start);
  add_microseconds(m_json, "dur", end - start);
  m_json.add(R"(,"args":{)", arguments, "}}");
}

void TimelineWriter::arrow(const Operation& operation, std::uint64_t track) {
  const auto point = [this](std::uint64_t on, std::string_view phase, Time at) {
    open_event(on, phase);
    m_json.add(R"(,"bp":"e","cat":"submit","name":"submit","id":)", m_arrows);
    add_microseconds(m_json, "ts", at);
    m_json.add("}");
  };
  ++m_arrows;
  // A point binds to the slice round it, so it must not sit on the edge that two slices share.
  point(number(operation.thread), "s", (operation.called + operation.submitted) / 2);
  point(track, "f", std::min(operation.start + Time{1}, operation.end));
}

void TimelineWriter::open_event(std::uint64_t track, std::string_view phase) {
  m_json.add(std::exchange(m_separator, ",\n"), R"({"pid":)", m_process, R"(,"tid":)", track,
             R"(,"ph":")", phase, "\"");
}

}  // namespace copysim::traces
