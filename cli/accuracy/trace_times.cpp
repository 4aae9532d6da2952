#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <tuple>

#include "cli/accuracy/observations.h"
#include "traces/trace_reader.h"

namespace copysim::accuracy {
namespace {

/// A trace numbers CPUs and GPUs apart.
constexpr std::uint32_t first_traced_gpu = 64;

Device device_named(std::string_view memory) {
  const bool is_gpu = memory.starts_with("gpu");
  const double index =
      to_number(memory.substr(std::min<std::size_t>(3, memory.size()))).value_or(0);
  return {is_gpu,
          (is_gpu ? first_traced_gpu : 0) + static_cast<std::uint32_t>(std::min(index, 63.0))};
}

class TraceTimes {
 public:
  void operator()(const auto& /*other*/) {}
  void operator()(const traces::Process& /*next*/) { keep_lone_copies(); }

  void operator()(const traces::Call& call) {
    if (call.error || !call.bytes || !call.name.starts_with("hsa_amd_memory_lock")) return;
    // A real device's trace does not say what was pinned, so the size stands for the range.
    const bool is_first = m_pinned.insert(*call.bytes).second;
    keep({.experiment = {.operation = is_first ? Operation::first_pin : Operation::pin,
                         .bytes = *call.bytes},
          .time = call.end - call.start});
  }

  void operator()(const traces::Operation& operation) {
    if (operation.work == traces::Work::barrier || operation.engine == traces::Engine::cpu) return;
    Span& span = m_spans.emplace_back(Span{operation.start, operation.end});
    if (operation.work != traces::Work::copy || operation.kernel || operation.rows ||
        operation.traffic.size() != 2) {
      return;
    }
    Observation& copy = span.copy.emplace(Observation{.experiment = {.bytes = operation.bytes},
                                                      .time = operation.end - operation.start});
    for (const traces::Traffic& side : operation.traffic) {
      (side.access == traces::Access::read ? copy.source : copy.destination) =
          device_named(side.memory);
    }
  }

  Observations finish() {
    keep_lone_copies();
    Observations observed{.first_gpu = first_traced_gpu};
    for (auto& [group, rows] : m_groups) {
      const auto middle = rows.begin() + std::ssize(rows) / 2;
      std::ranges::nth_element(rows, middle, {}, [](const Observation& row) {
        return row.time.count() / row.experiment.bytes.as_double();
      });
      observed.rows.push_back(*middle);
    }
    if (m_overlapped != 0) {
      observed.notes.push_back(
          fmt::format("Not used: {} copies that overlapped other work.", m_overlapped));
    }
    return observed;
  }

 private:
  struct Span {
    Time start{};
    Time end{};
    std::optional<Observation> copy;
  };

  void keep_lone_copies() {
    std::ranges::sort(m_spans, {}, &Span::start);
    Time busy_until = Time::min();
    for (auto span = m_spans.begin(); span != m_spans.end(); ++span) {
      const bool is_alone =
          busy_until <= span->start && (span + 1 == m_spans.end() || span->end <= span[1].start);
      busy_until = std::max(busy_until, span->end);
      if (span->copy && is_alone) keep(*span->copy);
      if (span->copy && !is_alone) ++m_overlapped;
    }
    m_spans.clear();
  }

  /// One median stands for each route and power of two.
  void keep(const Observation& row) {
    const Bytes size = row.experiment.bytes;
    if (size == 0_B || size > largest_measurement || row.time <= Time::zero()) return;
    m_groups[{row.experiment.operation, row.source, row.destination, std::bit_floor(size.count())}]
        .push_back(row);
  }

  std::set<Bytes> m_pinned;
  std::vector<Span> m_spans;
  std::map<std::tuple<Operation, Device, Device, std::uint64_t>, std::vector<Observation>> m_groups;
  std::size_t m_overlapped = 0;
};

}  // namespace

Observations read_trace_times(const std::filesystem::path& file) {
  TraceTimes times;
  traces::read_trace(file, [&](const traces::Event& event) { std::visit(times, event); });
  return times.finish();
}

}  // namespace copysim::accuracy
