// The worker behind advice; survey.h has the overview. Its arguments are a process's log, the
// machine's file, a file of suspicions, the file to write, and what to call the process. Each
// message that it writes ends with a NUL.

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <set>

#include "advisor/advice.h"
#include "advisor/trial.h"
#include "common/input_error.h"
#include "model/machine/machine_file.h"

namespace copysim::advisor {
namespace {

/// A trace of more stretches than this is sampled.
constexpr std::uint64_t most_stretches = 8;

/// Part of the trace, with the advice so far made in it.
struct Sample {
  Excerpt excerpt;
  EventRange range;
  Suspicions suspicions;     ///< Within it.
  std::optional<Time> time;  ///< Unknown until a remedy needs it.
};

bool is_timed_whole(const Suspicions& suspicions) {
  return suspicions.events < most_stretches * stretch_length;
}

/// A stretch for each suspect, from those with most at stake.
std::vector<EventRange> ranges_to_time(const Suspicions& suspicions) {
  if (is_timed_whole(suspicions)) return {{0, suspicions.events + 1}};
  std::multimap<Time, std::uint64_t, std::greater<>> by_stake;
  for (const auto& [suspect, evidence] : suspicions.suspects) {
    if (evidence.count != 0) by_stake.emplace(evidence.stake, evidence.stretch);
  }
  std::set<std::uint64_t> stretches;
  for (const auto& [stake, stretch] : by_stake) {
    if (stretches.size() < most_stretches) stretches.insert(stretch);
  }
  std::vector<EventRange> ranges;
  ranges.reserve(stretches.size());
  for (const std::uint64_t stretch : stretches) {
    ranges.push_back({stretch * stretch_length, (stretch + 1) * stretch_length});
  }
  return ranges;
}

/// To two digits, which is all that an estimate deserves.
std::uint64_t rounded(std::uint64_t count) {
  std::uint64_t unit = 1;
  while (count / unit >= 100) unit *= 10;
  return (count + unit / 2) / unit * unit;
}

/// Credits each line of the whole trace with what its like gained in the sample, for its stake.
void add_scaled(Advice& advice, const Sample& sample, const Changes& changes, Time gain,
                const Suspicions& whole, std::map<Suspect, Time>& gains) {
  const auto within = [&](const Suspect& suspect) {
    const auto found = sample.suspicions.suspects.find(suspect);
    return found != sample.suspicions.suspects.end() ? found->second : Evidence{};
  };
  Time stake{1};
  for (const auto& [suspect, changed] : changes.lines) stake += within(suspect).stake;
  for (const auto& [suspect, changed] : changes.lines) {
    const Evidence& all = whole.suspects.at(suspect);
    if (gains.contains(suspect) && all.stretch * stretch_length != sample.range.first) continue;
    gains[suspect] = nearest(FractionalTime{gain} / stake * all.stake);
    const std::uint64_t here = within(suspect).count;
    const std::uint64_t count = rounded(
        here == 0 ? changed.count : std::max(changed.count, changed.count * all.count / here));
    advice.lines[suspect] = {count, Bytes{changed.bytes.count() / changed.count} * count};
  }
}

/// If the remedy gains enough, it stays made in the samples.
std::optional<Advice> try_remedy(const Remedy& remedy, std::vector<Sample>& samples,
                                 const Suspicions& suspicions) {
  Advice advice{&remedy};
  std::map<Suspect, Time> scaled_gains;
  std::vector<Sample> revised = samples;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    Sample& before = samples[index];
    Sample& after = revised[index];
    Changes changes(suspicions);
    remedy.apply(after.excerpt, changes);
    if (changes.lines.empty()) continue;
    if (!before.time) before.time = time_by_replay(before.excerpt);
    after.time = time_by_replay(after.excerpt);
    const Time gain = *before.time - *after.time;
    if (is_timed_whole(suspicions)) {
      advice.gain = gain;
      advice.lines = changes.lines;
    } else {
      add_scaled(advice, before, changes, gain, suspicions, scaled_gains);
      advice.share_timed =
          advice.share_timed.value_or(0) +
          static_cast<double>(stretch_length) / static_cast<double>(suspicions.events);
    }
  }
  for (const auto& [suspect, gain] : scaled_gains) advice.gain += gain;
  if (advice.gain < threshold(suspicions.run)) return std::nullopt;
  samples = std::move(revised);
  return advice;
}

void advise(const std::vector<std::string>& arguments) {
  const replay::MachineCosts machine(machine::load_machine(arguments.at(1)));
  Suspicions suspicions;
  std::ifstream in(arguments.at(2));
  in >> suspicions;
  const std::vector<EventRange> ranges = ranges_to_time(suspicions);
  std::deque<Recording> recordings = read_recordings(arguments.at(0), ranges, machine);

  const checker::Suppressions none("", "");
  std::vector<Sample> samples;
  for (Recording& recording : recordings) {
    Survey survey(none);
    for (const traces::Event& event : recording.records) survey.add(event);
    samples.push_back({Excerpt(recording), ranges[samples.size()], survey.all()});
  }

  std::ofstream out(arguments.at(3));
  Time left = suspicions.run;
  for (const Remedy& remedy : remedies) {
    const auto is_for_it = [&](const auto& entry) {
      return family_of(entry.first.rule) == remedy.family;
    };
    if (std::ranges::none_of(suspicions.suspects, is_for_it)) continue;
    std::optional<Advice> advice = try_remedy(remedy, samples, suspicions);
    if (!advice) continue;
    advice->follows_others = left != suspicions.run;
    // Only scaling can make a gain larger than what is left of the run.
    advice->gain = std::min(advice->gain, left);
    left -= advice->gain;
    if (advice->gain < threshold(suspicions.run)) break;
    advice->guesses = guesses_behind(*advice, recordings);
    out << message_of(*advice, recordings.front(), suspicions.run, arguments.at(4)) << '\0'
        << std::flush;
  }
  if (!out) throw InputError("cannot write " + arguments.at(3));
}

}  // namespace
}  // namespace copysim::advisor

int main(int argc, char** argv) {
  try {
    if (argc != 6) throw copysim::InputError("this program works only under `copysim`");
    copysim::advisor::advise({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "copysim: %s\n", error.what());
    return 1;
  }
}
