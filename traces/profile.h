#pragma once

#include <compare>
#include <map>
#include <string>

#include "traces/copy_finder.h"
#include "traces/coverage.h"
#include "traces/site_table.h"

namespace copysim::traces {

/// Copies that take one route, and whose sizes have the same highest bit.
struct CopyClass {
  Route route;
  unsigned size_bits = 0;

  auto operator<=>(const CopyClass&) const = default;
};

struct CopyTotals {
  std::uint64_t count = 0;
  Bytes bytes;
  Bytes smallest;
  Bytes largest;
  Time host{};
  Time queued{};
  Time busy{};
  Time staging{};
  Time pinning{};

  CopyTotals& operator+=(const CopyTotals& other);
  /// What the copies themselves take. Time in a queue is mostly some other copy's.
  [[nodiscard]] Time cost() const { return host + busy + staging + pinning; }
  [[nodiscard]] Time each(Time total) const {
    return total / static_cast<Time::rep>(std::max<std::uint64_t>(count, 1));
  }
};

enum class Activity { allocating, pinning, submitting, copying, waiting };
constexpr auto names_of(Activity) {
  return name_list("allocating", "pinning", "submitting", "copying", "waiting");
}

/// What a comparison needs, beyond a summary, to say why times differ.
struct Profile {
  std::map<CopyClass, CopyTotals> copies;
  /// How much longer the transfers and kernels would take one after another.
  Time overlap{};
  std::map<Activity, Time> threads;  ///< Summed over the threads.
};

class ProfileBuilder {
 public:
  ProfileBuilder();
  ProfileBuilder(const ProfileBuilder&) = delete;
  ProfileBuilder& operator=(const ProfileBuilder&) = delete;

  void add(const Event& event);
  const Profile& finish();

 private:
  void add_copy(const Copy& copy);
  void add_record(const Site& site) { m_sites.add(site); }
  void add_record(const Operation& operation);
  void add_record(const Call& call);
  void add_record(const Wait& wait) {
    m_profile.threads[Activity::waiting] += wait.end - wait.start;
  }
  void add_record(const Process& /*process*/) { end_process(); }
  void add_record(const auto& /*other*/) {}
  void end_process();

  Profile m_profile;
  CopyFinder m_finder;
  Coverage m_active;
  SiteTable m_sites;
};

/// "sdma, staged", or just the engine where there is no path to tell.
std::string describe(const Route& route);
/// "1,024 h2d copies of 4.00 KiB to 7.50 KiB", or "2 fills of 1.00 MiB".
std::string describe(const Route& route, const CopyTotals& totals);

}  // namespace copysim::traces
