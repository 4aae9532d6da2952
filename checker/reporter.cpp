#include "checker/reporter.h"

#include <fmt/core.h>

namespace copysim::checker {
namespace {

constexpr std::size_t frames_shown = 4;
constexpr std::size_t most_hazards = 100;

}  // namespace

const Caller& Reporter::caller(Site site) {
  const auto [entry, is_fresh] = m_callers.try_emplace(site);
  if (is_fresh) entry->second = Caller::of(m_sites.frames(site));
  return entry->second;
}

const std::vector<SourceFrame>& Reporter::frames(Site site) {
  const auto [entry, is_fresh] = m_frames.try_emplace(site);
  if (is_fresh) entry->second = source_frames(caller(site).in_program);
  return entry->second;
}

bool Reporter::is_new(Rule rule, Site first, Site second) {
  if (!m_seen_sites.emplace(rule, first, second).second) return false;
  // One call of the program's can reach us by several ways through HIP.
  std::set<std::vector<Address>> places;
  for (const Site site : {first, second}) {
    const std::span<const Address> stack = caller(site).in_program;
    places.emplace(stack.begin(), stack.end());
  }
  return m_seen_places.emplace(rule, std::move(places)).second;
}

std::string Reporter::lines(const std::vector<Mention>& mentions) {
  std::string text;
  for (const Mention& mention : mentions) {
    text += "\n  " + mention.text;
    if (const std::string& call = caller(mention.site).hip_call; !call.empty()) {
      text += ", in " + call;
    }
    std::size_t shown = 0;
    for (const SourceFrame& frame : frames(mention.site)) {
      if (frame.is_library || ++shown > frames_shown) continue;
      text += fmt::format("\n      at {} in {}", frame.place, frame.function);
    }
  }
  return text;
}

void Reporter::report(Rule rule, const std::string& title, const std::vector<Mention>& mentions) {
  if (!is_advice(rule) && m_hazards > most_hazards) return;
  std::vector<std::string> names;
  std::string places{name_of(rule)};
  for (const Mention& mention : mentions) {
    names.push_back(mention.text);
    names.push_back(caller(mention.site).hip_call);
    for (const SourceFrame& frame : frames(mention.site)) {
      names.push_back(frame.function);
      names.push_back(frame.place);
      places += frame.place + frame.function;
    }
  }
  // One line can be many instructions, once a loop is unrolled.
  if (m_suppressions.hides(rule, names) || !m_seen_lines.insert(places).second) return;

  const std::string message = fmt::format("{} [{}]{}", title, name_of(rule), lines(mentions));
  if (is_advice(rule)) {
    write(traces::FindingKind::advice, message);
  } else if (++m_hazards <= most_hazards) {
    write(traces::FindingKind::hazard, message);
  } else {
    write(traces::FindingKind::hazard, fmt::format("there are more than {}", most_hazards));
  }
}

void Reporter::write(traces::FindingKind kind, std::string_view message) {
  m_context.recorder.write(
      traces::Finding{.kind = kind, .at = m_context.clock.now(), .message = message});
}

}  // namespace copysim::checker
