#pragma once

#include <map>
#include <set>

#include "checker/reporter.h"

namespace copysim::checker {

/// Adds up wasted time by the place in the program that wasted it.
class Advisor {
 public:
  Advisor(const model::Context& context, Reporter& reporter);

  /// `is_independent` if nothing but its engine's order put it after that engine's last copy.
  void note_operation(const traces::Operation& record, Site site, bool is_independent);
  void note_cpu_copy(const traces::Operation& record, Site site);
  void note_lock(AddressRange host, Time taken, Site site);
  void note_wait(Time taken, Site site) { add(Rule::pageable_async, site, {.gain = taken}); }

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
    traces::Direction direction{};
    Time end{};
    std::optional<traces::Traffic> source;
    std::optional<traces::Traffic> destination;
  };

  void add(Rule rule, Site site, const Tally& tally) { m_tallies[{rule, site}] += tally; }
  [[nodiscard]] Time time_on_link(Bytes size) const { return nearest(size / m_link_rate); }
  void advise(Rule rule, Site site, const Tally& tally);

  const model::Context& m_context;
  Reporter& m_reporter;
  Bandwidth m_link_rate;
  std::map<std::pair<Rule, Site>, Tally> m_tallies;
  std::map<std::string_view, LastCopy> m_engines;
  std::set<std::pair<Address, Address>> m_locked_before;
  Time m_tiny_copies_end{};
};

}  // namespace copysim::checker
