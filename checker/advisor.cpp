#include "checker/advisor.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace copysim::checker {
namespace {

using events::Direction;

constexpr Bytes largest_tiny_copy = 16_KiB;
constexpr std::uint64_t smallest_flood = 100;
constexpr std::uint64_t fewest_needless_locks = 3;
constexpr std::size_t locks_recalled = 4096;
constexpr Time smallest_gain = std::chrono::microseconds{100};
constexpr double smallest_share = 0.05;

std::optional<events::Traffic> side_of(const events::Operation& record, events::Access access) {
  const auto side = std::ranges::find(record.traffic, access, &events::Traffic::access);
  return side != record.traffic.end() && side->place ? std::optional{*side} : std::nullopt;
}

bool overlap(const std::optional<events::Traffic>& a, const std::optional<events::Traffic>& b) {
  return a && b && a->place->allocation == b->place->allocation &&
         a->place->offset < b->place->offset + b->span &&
         b->place->offset < a->place->offset + a->span;
}

}  // namespace

Advisor::Advisor(const model::Context& context, Reporter& reporter)
    : m_context(context), m_reporter(reporter), m_link_rate(context.machine.sdma.ceiling) {
  const machine::Topology& topology = context.topology;
  for (const std::size_t wire : topology.route(topology.gpus().front(), machine::first_cpu).wires) {
    m_link_rate = std::min(m_link_rate, topology.wires()[wire].capacity);
  }
}

void Advisor::note_operation(const events::Operation& record, StackId stack, bool is_independent) {
  if (record.work != events::Work::copy || !record.direction) return;
  if (record.bytes <= largest_tiny_copy) {
    // Copies that were under way together count once.
    const Time taken = record.end - std::clamp(m_tiny_copies_end, record.called, record.end);
    m_tiny_copies_end = std::max(m_tiny_copies_end, record.end);
    add(Rule::tiny_copies, stack, {1, record.bytes, taken - time_on_link(record.bytes)});
  }
  if (record.engine != events::Engine::sdma) return;

  const LastCopy copy{*record.direction, record.end, side_of(record, events::Access::read),
                      side_of(record, events::Access::write)};
  const LastCopy last = std::exchange(m_engines[record.unit], copy);
  const bool opposed =
      std::minmax({copy.direction, last.direction}) == std::pair{Direction::h2d, Direction::d2h};
  if (opposed && is_independent && last.end > record.submitted &&
      !overlap(copy.source, last.destination) && !overlap(copy.destination, last.source)) {
    const Time overlap = std::min(last.end - record.submitted, record.end - record.start);
    add(Rule::one_engine, stack, {1, record.bytes, overlap});
  }
}

void Advisor::note_cpu_copy(const events::Operation& record, StackId stack) {
  const Time taken = record.end - record.start;
  if (std::ranges::any_of(record.traffic, [](const auto& side) { return !side.place; })) {
    add(Rule::pageable_async, stack, {1, record.bytes, taken});
  }
  if (record.work != events::Work::copy || record.direction == Direction::h2h ||
      record.direction == Direction::h2d) {
    return;
  }
  const machine::Machine& machine = m_context.machine;
  const Time by_dma =
      machine.host.submit + machine.sdma.doorbell + machine.sdma.setup +
      2 * m_context.topology.round_trip(m_context.topology.gpus().front(), machine::first_cpu) +
      time_on_link(record.bytes);
  if (taken > by_dma) add(Rule::bar_reads, stack, {1, record.bytes, taken - by_dma});
}

void Advisor::note_lock(AddressRange host, Time taken, StackId stack) {
  add(Rule::pageable_async, stack, {1, host.size(), taken});
  if (m_locked_before.size() == locks_recalled) m_locked_before.clear();
  if (!m_locked_before.emplace(host.begin, host.end).second) {
    add(Rule::repeated_pinning, stack,
        {1, host.size(), taken + m_context.machine.host.unpin.over(host)});
  }
}

void Advisor::advise() {
  // One call of the program's can reach us by several ways through HIP.
  std::map<std::pair<Rule, std::vector<Address>>, std::pair<StackId, Tally>> by_place;
  for (const auto& [key, tally] : std::exchange(m_tallies, {})) {
    const std::span<const Address> frames = m_reporter.caller(key.second).in_program;
    const auto entry =
        by_place.try_emplace({key.first, {frames.begin(), frames.end()}}, key.second, Tally{})
            .first;
    entry->second.second += tally;
  }
  // Sites are numbered in the order of their first use, which unlike addresses always repeats.
  std::map<std::pair<Rule, StackId>, Tally> in_order;
  for (const auto& [place, sum] : by_place) in_order[{place.first, sum.first}] = sum.second;
  for (const auto& [key, tally] : in_order) advise(key.first, key.second, tally);
}

void Advisor::advise(Rule rule, StackId stack, const Tally& tally) {
  const double share = FractionalTime{tally.gain} / m_context.clock.now();
  if (tally.count == 0 || tally.gain < smallest_gain || share < smallest_share) return;

  const std::uint64_t each = tally.bytes.count() / tally.count;
  std::string what;
  std::string_view remedy;
  if (rule == Rule::tiny_copies && tally.count >= smallest_flood) {
    what = fmt::format("{} tiny copies, of {} bytes on average", tally.count, each);
    remedy = "one large copy or a kernel in their place";
  } else if (rule == Rule::pageable_async && m_reporter.hip_call(stack).ends_with("Async")) {
    what =
        fmt::format("asynchronous copies of {} pageable bytes, which block", tally.bytes.count());
    remedy = "pinned memory, which leaves the thread free,";
  } else if (rule == Rule::repeated_pinning && tally.count >= fewest_needless_locks) {
    what = fmt::format("{} locks of memory that was locked before, of {} bytes on average",
                       tally.count, each);
    remedy = "pinning the buffer once";
  } else if (rule == Rule::bar_reads) {
    what =
        fmt::format("CPU reads of {} bytes of device memory through the BAR", tally.bytes.count());
    remedy = "copying by DMA";
  } else if (rule == Rule::one_engine) {
    what = fmt::format("copies of {} bytes queued behind the other direction on one engine",
                       tally.bytes.count());
    remedy = "an engine for each direction";
  } else {
    return;
  }
  m_reporter.report(
      rule,
      fmt::format("{} would save up to {:.0f} us ({:.0f}% of the run)", remedy,
                  FractionalTime{tally.gain}.count() / 1000, 100 * std::min(share, 1.0)),
      {{what, stack}});
}

}  // namespace copysim::checker
