#include "cli/check/explanation.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "common/readable.h"

namespace copysim::check {
namespace {

using traces::CopyClass;
using traces::CopyTotals;
using traces::Direction;
using traces::Profile;
using traces::Route;

constexpr std::size_t most_causes = 12;

/// VideoCore's DMAs are only counted, and the first release's summaries have no profile.
Profile profile_of(const traces::Results& run, bool in_detail) {
  Profile profile = in_detail ? *run.profile : Profile{};
  for (const auto& [key, totals] : run.summary.transfers) {
    if (totals.count == 0 || (in_detail && key.second != traces::Engine::vpm_dma)) continue;
    const Bytes mean{totals.bytes.count() / totals.count};
    profile.copies[{{key.first, key.second, traces::Path::none}}] = {
        totals.count, totals.bytes, mean, mean, totals.host, totals.queued, totals.busy};
  }
  if (!in_detail) profile.threads[traces::Activity::pinning] = run.summary.pinning.host;
  return profile;
}

/// A run whose summary has no table by engine counted its fills as copies.
Profile comparable(Profile profile, const traces::Results& one, const traces::Results& other) {
  const auto tells_fills = [](const traces::Summary& run) {
    return !run.engines.empty() || run.transfers.empty();
  };
  if (tells_fills(one.summary) && tells_fills(other.summary)) return profile;
  for (const auto& [kind, totals] : std::exchange(profile.copies, {})) {
    CopyClass as_copy = kind;
    as_copy.route.is_fill = false;
    profile.copies[as_copy] += totals;
  }
  return profile;
}

/// `count` of the copies, taken to be like the rest.
CopyTotals share_of(const CopyTotals& all, std::uint64_t count) {
  const double share = static_cast<double>(count) / static_cast<double>(all.count);
  const auto part = [share](Time time) { return nearest(time * share); };
  return {count,
          Bytes(std::llround(all.bytes.as_double() * share)),
          all.smallest,
          all.largest,
          part(all.host),
          part(all.queued),
          part(all.busy),
          part(all.staging),
          part(all.pinning)};
}

std::string time_change(Time before, Time now) {
  return now >= before ? fmt::format("+{}", readable(now - before))
                       : fmt::format("-{}", readable(before - now));
}

class Explainer {
 public:
  Explainer(const traces::Results& baseline, const traces::Results& current)
      : m_baseline(baseline.summary),
        m_current(current.summary),
        m_before(comparable(profile_of(baseline, baseline.profile && current.profile), baseline,
                            current)),
        m_now(comparable(profile_of(current, baseline.profile && current.profile), baseline,
                         current)) {}

  std::vector<std::string> causes() {
    for (const std::string_view name : names_of(Direction{})) {
      explain_new_copies(*enum_named<Direction>(name));
    }
    if (compares_times()) {
      for (const auto& [kind, totals] : m_now.copies) {
        if (const auto old = m_before.copies.find(kind); old != m_before.copies.end()) {
          explain_same_copies(kind.route, old->second, totals);
        }
      }
      explain_the_rest();
    }
    explain_releases();

    std::ranges::stable_sort(m_causes, std::greater{}, &Cause::weight);
    std::vector<std::string> texts;
    for (Cause& cause : m_causes) {
      if (texts.size() < most_causes) texts.push_back(std::move(cause.text));
    }
    return texts;
  }

 private:
  struct Cause {
    Time weight{};
    std::string text;
  };

  using ByRoute = std::map<Route, CopyTotals>;

  [[nodiscard]] bool compares_times() const { return m_baseline.model == m_current.model; }

  /// A release decides how the program's calls become copies, so it comes before all else.
  void explain_releases() {
    for (const auto& [library, releases] : m_current.releases) {
      const auto old = m_baseline.releases.find(library);
      if (old == m_baseline.releases.end() || old->second == releases) continue;
      add(Time::max(), "another release of {}: {} replaces {}", library,
          fmt::to_string(fmt::join(releases, " and ")),
          fmt::to_string(fmt::join(old->second, " and ")));
    }
  }

  /// The copies that `one` has and `other` lacks. Those whose sizes changed count as both.
  static ByRoute surplus(const Profile& one, const Profile& other, Direction direction) {
    ByRoute extra;
    for (const auto& [kind, totals] : one.copies) {
      if (kind.route.direction != direction || totals.count == 0) continue;
      const auto found = other.copies.find(kind);
      if (found == other.copies.end() || !are_alike(totals, found->second)) {
        extra[kind.route] += totals;
      } else if (totals.count > found->second.count) {
        extra[kind.route] += share_of(totals, totals.count - found->second.count);
      }
    }
    return extra;
  }

  static bool are_alike(const CopyTotals& a, const CopyTotals& b) {
    return a.count == b.count ? a.bytes == b.bytes
                              : a.smallest <= b.largest && b.smallest <= a.largest;
  }

  void explain_new_copies(Direction direction) {
    ByRoute lost = surplus(m_before, m_now, direction);
    for (const auto& [route, gained] : surplus(m_now, m_before, direction)) {
      // They replace whichever copies had the most similar number of bytes.
      const auto old =
          std::ranges::min_element(lost, {}, [bytes = gained.bytes](const auto& entry) {
            return std::abs(entry.second.bytes.as_double() - bytes.as_double());
          });
      const std::string copies = fmt::format("{} ({})", describe(route, gained), describe(route));
      if (old == lost.end()) {
        add(gained.cost(), "more copies: {} are new, and take {}", copies, readable(gained.cost()));
        continue;
      }
      const auto [old_route, gone] = *old;
      lost.erase(old);
      const Time rise = gained.cost() - gone.cost();
      std::string_view kind = "other sizes";
      if (old_route != route) {
        kind = "another path";
      } else if (gained.count > gone.count) {
        kind = gained.largest < gone.smallest ? "more, smaller copies" : "more copies";
      } else if (rise <= Time::zero() && compares_times()) {
        continue;
      }
      const std::string times = fmt::format(
          ", and take {} instead of {} ({}){}", readable(gained.cost()), readable(gone.cost()),
          time_change(gone.cost(), gained.cost()), main_part(gained, gone));
      add(std::chrono::abs(rise), "{}: {} replace {} ({}){}", kind, copies,
          describe(old_route, gone), describe(old_route), compares_times() ? times : "");
    }
  }

  static std::string main_part(const CopyTotals& now, const CopyTotals& before) {
    if (now.cost() <= before.cost()) return "";
    if (now.pinning * 2 > now.cost()) {
      return fmt::format("; each spends {} on pinning", readable(now.each(now.pinning)));
    }
    if (now.staging * 2 > now.cost()) {
      return fmt::format("; each spends {} in the CPU's staging copy",
                         readable(now.each(now.staging)));
    }
    if (now.count <= before.count) return "";
    return fmt::format("; each spends {} in its call and {} on the wire",
                       readable(now.each(now.host)), readable(now.each(now.busy)));
  }

  void explain_same_copies(const Route& route, const CopyTotals& before, const CopyTotals& now) {
    if (!are_alike(before, now)) return;
    using Part = std::pair<Time CopyTotals::*, std::string_view>;
    for (const auto& [part, kind] : {Part{&CopyTotals::queued, "more queueing"},
                                     {&CopyTotals::busy, "slower on the wire"},
                                     {&CopyTotals::host, "slower calls"},
                                     {&CopyTotals::staging, "slower staging"},
                                     {&CopyTotals::pinning, "slower pinning"}}) {
      const Time old = before.each(before.*part);
      const Time rise = (now.each(now.*part) - old) * static_cast<Time::rep>(now.count);
      if (rise <= Time::zero()) continue;
      // Time in a queue is counted once for every copy that stands in it.
      const Time weight = part == &CopyTotals::queued ? std::min(rise, now.cost()) / 2 : rise;
      add(weight, "{}: {} ({}) each take {} there instead of {} (+{} in all)", kind,
          describe(route, now), describe(route), readable(now.each(now.*part)), readable(old),
          readable(rise));
    }
  }

  void explain_the_rest() {
    if (m_now.overlap < m_before.overlap) {
      add(m_before.overlap - m_now.overlap,
          "lost overlap: copies and kernels hide {} behind each other instead of {}",
          readable(m_now.overlap), readable(m_before.overlap));
    }
    if (m_current.kernels.busy > m_baseline.kernels.busy) {
      add(m_current.kernels.busy - m_baseline.kernels.busy, "kernels: {} take {}, where {} took {}",
          readable(m_current.kernels.count), readable(m_current.kernels.busy),
          readable(m_baseline.kernels.count), readable(m_baseline.kernels.busy));
    }
    for (const auto activity : {traces::Activity::allocating, traces::Activity::pinning}) {
      const Time before = m_before.threads[activity];
      const Time now = m_now.threads[activity];
      if (now <= before) continue;
      add(now - before - Time{1}, "more {}: {} instead of {}", name_of(activity), readable(now),
          readable(before));
    }
    if (m_causes.empty() && m_current.simulated > m_baseline.simulated) {
      add({}, "outside the copies: the program's other calls, sleeps and waits take {} longer",
          readable(m_current.simulated - m_baseline.simulated));
    }
  }

  template <class... Arguments>
  void add(Time weight, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    m_causes.push_back({weight, fmt::format(format, std::forward<Arguments>(arguments)...)});
  }

  const traces::Summary& m_baseline;
  const traces::Summary& m_current;
  Profile m_before;
  Profile m_now;
  std::vector<Cause> m_causes;
};

}  // namespace

std::vector<std::string> explain(const traces::Results& baseline, const traces::Results& current) {
  return Explainer(baseline, current).causes();
}

}  // namespace copysim::check
