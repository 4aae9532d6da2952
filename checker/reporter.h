#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "checker/call_sites.h"
#include "checker/options/suppressions.h"
#include "checker/source_lines.h"
#include "model/context.h"

namespace copysim::checker {

/// Something that the program did, for a finding to mention.
struct Mention {
  std::string text;
  Site site{};
};

/// Writes findings with the program's source lines, each once, unless they are suppressed.
class Reporter {
 public:
  Reporter(model::Context& context, std::string_view suppressions)
      : m_context(context), m_suppressions(suppressions, "suppressions") {}

  Site here() { return m_sites.capture(); }
  const Caller& caller(Site site);
  /// The HIP function through which the program came, if any.
  const std::string& hip_call(Site site) { return caller(site).hip_call; }

  /// True only the first time that the rule is broken from those two places in the program.
  bool is_new(Rule rule, Site first, Site second = {});
  void report(Rule rule, const std::string& title, const std::vector<Mention>& mentions);
  /// A line for each mention, and under it where the program did that. Each starts a new line.
  std::string lines(const std::vector<Mention>& mentions);

 private:
  const std::vector<SourceFrame>& frames(Site site);
  void write(traces::FindingKind kind, std::string_view message);

  model::Context& m_context;
  Suppressions m_suppressions;
  CallSites m_sites;
  std::map<Site, Caller> m_callers;
  std::map<Site, std::vector<SourceFrame>> m_frames;
  std::set<std::tuple<Rule, Site, Site>> m_seen_sites;
  std::set<std::pair<Rule, std::set<std::vector<Address>>>> m_seen_places;
  std::set<std::string> m_seen_lines;
  std::size_t m_hazards = 0;
};

}  // namespace copysim::checker
