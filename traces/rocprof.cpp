#include "traces/rocprof.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <vector>

#include "common/csv.h"
#include "traces/calls.h"

namespace copysim::traces {
namespace {

std::string_view rocprof_name(Direction direction) {
  constexpr auto names = name_list("MEMORY_COPY_HOST_TO_DEVICE", "MEMORY_COPY_DEVICE_TO_HOST",
                                   "MEMORY_COPY_DEVICE_TO_DEVICE", "MEMORY_COPY_DEVICE_TO_DEVICE",
                                   "MEMORY_COPY_HOST_TO_HOST");
  return names.at(static_cast<std::size_t>(direction));
}

CsvWriter rocprof_row() { return CsvWriter(CsvWriter::Quotes::always); }

std::string rocprof_number(double value) {
  return value >= 1 ? fmt::format("{:.6f}", value) : fmt::format("{:.8e}", value);
}

}  // namespace

RocprofWriter::RocprofWriter(std::ostream& trace, std::uint32_t cpus)
    : m_trace(trace), m_cpus(cpus) {
  m_trace << rocprof_row()
                 .text("Kind", "Direction", "Stream_Id", "Source_Agent_Id", "Destination_Agent_Id",
                       "Correlation_Id", "Start_Timestamp", "End_Timestamp")
                 .end_row()
                 .take();
}

void RocprofWriter::add(const Event& event) {
  if (const auto* call = std::get_if<Call>(&event);
      call != nullptr && copies_asynchronously(*call)) {
    m_copy_calls.insert(call->id);
  }
  const auto* operation = std::get_if<Operation>(&event);
  if (operation == nullptr || operation->work != Work::copy || !operation->direction) return;
  // A real device's copy can be recorded before its call.
  const bool is_measured =
      operation->engine == Engine::unknown && operation->signal != SignalId::none;
  if (m_copy_calls.erase(operation->call) != 0 || is_measured) add_copy(*operation);
}

void RocprofWriter::add_copy(const Operation& copy) {
  const auto agent = [&](Access access) {
    const auto side = std::ranges::find(copy.traffic, access, &Traffic::access);
    const std::string_view memory = side == copy.traffic.end() ? "" : side->memory;
    const std::string_view digits = memory.substr(std::min<std::size_t>(memory.size(), 3));
    std::uint32_t index = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), index);
    return fmt::format("Agent {}", memory.starts_with("gpu") ? m_cpus + index : index);
  };
  const std::string_view name = rocprof_name(*copy.direction);
  m_trace << rocprof_row()
                 .text("MEMORY_COPY", name)
                 .number(copy.by.stream.value_or(0))
                 .text(agent(Access::read), agent(Access::write))
                 .number(number(copy.call))
                 .number(copy.start.count())
                 .number(copy.end.count())
                 .end_row()
                 .take();

  Durations& all = m_statistics[name];
  const Time length = copy.end - copy.start;
  ++all.count;
  all.total += length;
  all.shortest = std::min(all.shortest, length);
  all.longest = std::max(all.longest, length);
  all.squares += static_cast<long double>(length.count()) * length.count();
}

void RocprofWriter::write_statistics(std::ostream& out) const {
  out << rocprof_row()
             .text("Name", "Calls", "TotalDurationNs", "AverageNs", "Percentage", "MinNs", "MaxNs",
                   "StdDev")
             .end_row()
             .take();
  std::vector<std::pair<std::string_view, Durations>> rows(m_statistics.begin(),
                                                           m_statistics.end());
  std::ranges::stable_sort(rows, std::greater{}, [](const auto& row) { return row.second.total; });
  FractionalTime whole{};
  for (const auto& [name, all] : rows) whole += all.total;

  for (const auto& [name, all] : rows) {
    const long double mean = static_cast<long double>(all.total.count()) / all.count;
    const long double variance =
        all.count < 2 ? 0 : (all.squares - mean * all.total.count()) / (all.count - 1);
    out << rocprof_row()
               .text(name)
               .number(all.count)
               .number(all.total.count())
               .number(rocprof_number(static_cast<double>(mean)))
               .number(fmt::format("{:.2f}", whole.count() > 0 ? 100 * (all.total / whole) : 0))
               .number(all.shortest.count())
               .number(all.longest.count())
               .number(rocprof_number(std::sqrt(std::max(static_cast<double>(variance), 0.0))))
               .end_row()
               .take();
  }
}

}  // namespace copysim::traces
