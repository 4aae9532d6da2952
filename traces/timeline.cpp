#include "traces/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "traces/json_text.h"

namespace copysim::traces {
namespace {

/// Threads take their ids as track numbers, and hardware follows them.
constexpr std::uint64_t first_hardware_track = 1'000'000;

std::string microseconds(Time time) {
  return fmt::format("{}.{:03}", time.count() / 1000, time.count() % 1000);
}

std::string title(const Operation& operation) {
  if (operation.direction) {
    return fmt::format("{} {}", name_of(operation.work), name_of(*operation.direction));
  }
  const bool named = operation.kernel && !operation.kernel->name.empty();
  return std::string{named ? operation.kernel->name : name_of(operation.work)};
}

std::string arguments_of(const Operation& operation) {
  std::string text =
      fmt::format(R"("id":{},"call":{},"queued_ns":{})", number(operation.id),
                  number(operation.call), (operation.start - operation.submitted).count());
  if (operation.direction) text += fmt::format(R"(,"copy_bytes":{})", operation.bytes.count());
  if (operation.engine) text += fmt::format(R"(,"engine":"{}")", name_of(*operation.engine));
  if (operation.kernel) text += R"(,"kernel":)" + json_string(operation.kernel->name);
  return text;
}

}  // namespace

TimelineWriter::TimelineWriter(std::ostream& out) : m_out(out) {
  m_out << R"({"displayTimeUnit":"ns","traceEvents":[)";
}

void TimelineWriter::add(const Event& event) {
  std::visit([this](const auto& record) { add_record(record); }, event);
}

void TimelineWriter::finish() { m_out << "\n]}\n"; }

void TimelineWriter::add_record(const Process& process) {
  ++m_process;
  m_lanes.clear();
  emit(0, fmt::format(R"("ph":"M","name":"process_name","args":{{"name":{}}})",
                      json_string(process.program)));
}

void TimelineWriter::add_record(const Thread& thread) {
  name_track(number(thread.id), fmt::format("{} thread {}", thread.role, number(thread.id)));
}

void TimelineWriter::add_record(const Call& call) {
  std::string arguments = fmt::format(R"("id":{})", number(call.id));
  if (call.bytes) arguments += fmt::format(R"(,"bytes":{})", call.bytes->count());
  if (call.error) arguments += fmt::format(R"(,"error":{})", *call.error);
  slice(number(call.thread), "call", call.name, call.start, call.end, arguments);
}

void TimelineWriter::add_record(const Wait& wait) {
  slice(number(wait.thread), "wait", wait.name, wait.start, wait.end,
        fmt::format(R"("signal":{},"satisfied":{})", number(wait.signal), wait.satisfied));
}

void TimelineWriter::add_record(const Operation& operation) {
  const std::string name = title(operation);
  const std::string arguments = arguments_of(operation);
  const auto draw_on = [&](std::uint64_t track, std::string_view category) {
    slice(track, category, name, operation.start, operation.end, arguments);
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
  emit(0,
       fmt::format(R"("ph":"i","s":"p","name":"{}","ts":{},"args":{{"message":{}}})",
                   name_of(finding.kind), microseconds(finding.at), json_string(finding.message)));
}

std::uint64_t TimelineWriter::free_lane(std::string_view name, Time start, Time end) {
  std::vector<Lane>& lanes = m_lanes[std::string{name}];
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
  emit(track,
       fmt::format(R"("ph":"M","name":"thread_name","args":{{"name":{}}})", json_string(name)));
}

void TimelineWriter::slice(std::uint64_t track, std::string_view category, std::string_view name,
                           Time start, Time end, std::string_view arguments) {
  emit(track,
       fmt::format(R"("ph":"X","cat":"{}","name":{},"ts":{},"dur":{},"args":{{{}}})", category,
                   json_string(name), microseconds(start), microseconds(end - start), arguments));
}

void TimelineWriter::arrow(const Operation& operation, std::uint64_t track) {
  const auto point = [this](std::string_view phase, Time at) {
    return fmt::format(R"("ph":"{}","bp":"e","cat":"submit","name":"submit","id":{},"ts":{})",
                       phase, m_arrows, microseconds(at));
  };
  ++m_arrows;
  // A point binds to the slice round it, so it must not sit on the edge that two slices share.
  emit(number(operation.thread), point("s", (operation.called + operation.submitted) / 2));
  emit(track, point("f", std::min(operation.start + Time{1}, operation.end)));
}

void TimelineWriter::emit(std::uint64_t track, std::string_view fields) {
  m_out << std::exchange(m_separator, ",\n")
        << fmt::format(R"({{"pid":{},"tid":{},{}}})", m_process, track, fields);
}

}  // namespace copysim::traces
