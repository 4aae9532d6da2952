#pragma once

#include <map>
#include <set>

#include "checker/reporter.h"
#include "model/context.h"

namespace copysim::checker {

/// Adds up wasted time by the place in the program that wasted it.
class Advisor {
 public:
  Advisor(const model::Context& context, Reporter& reporter);

  /// `is_independent` if nothing but its engine's order put it after that engine's last copy.
  void note_operation(const events::Operation& record, StackId stack, bool is_independent);
  void note_cpu_copy(const events::Operation& record, StackId stack);
  void note_lock(AddressRange host, Time taken, StackId stack);
  void note_wait(Time taken, StackId stack) { add(Rule::pageable_async, stack, {.gain = taken}); }

  /// Reports whatever would save a noticeable share of the run so far.
  void advise();

 private:
  struct Tally {
    std::uint64_t count = 0;
    Bytes bytes;
    Time gain{};

    void operator+=(const Tally& other) {
      count += other.count;
      bytes += other.bytes;
      gain += other.gain;
    }
  };

  struct LastCopy {
    events::Direction direction{};
    Time end{};
    std::optional<events::Traffic> source;
    std::optional<events::Traffic> destination;
  };

  void add(Rule rule, StackId stack, const Tally& tally) { m_tallies[{rule, stack}] += tally; }
  [[nodiscard]] Time time_on_link(Bytes size) const { return nearest(size / m_link_rate); }
  void advise(Rule rule, StackId stack, const Tally& tally);

  const model::Context& m_context;
  Reporter& m_reporter;
  Bandwidth m_link_rate;
  std::map<std::pair<Rule, StackId>, Tally> m_tallies;
  std::map<std::string_view, LastCopy> m_engines;
  std::set<std::pair<Address, Address>> m_locked_before;
  Time m_tiny_copies_end{};
};

}  // namespace copysim::checker
