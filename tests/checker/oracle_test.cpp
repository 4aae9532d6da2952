// The checker against brute force.

#include <rapidcheck.h>

#include <bitset>
#include <random>
#include <regex>
#include <set>

#include "model/memory/byte_set.h"
#include "tests/checker/graph_step.h"
#include "tests/support/command.h"

namespace copysim::testing {
namespace {

using Pair = std::pair<std::size_t, std::size_t>;
using StepSet = std::bitset<most_steps>;

std::vector<Step> random_graph(std::uint32_t seed) {
  std::mt19937 dice(seed);
  const auto below = [&](std::size_t limit) { return static_cast<std::uint32_t>(dice() % limit); };
  const std::uint32_t thinning = below(4);
  std::vector<Step> steps(4 + below(most_steps - 3));
  std::uint32_t copies = 0;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    Step& step = steps[index];
    step.kind = below(3) != 0 ? Step::Kind::copy : static_cast<Step::Kind>(1 + below(3));
    // Ranges often meet exactly, or overlap by one byte.
    constexpr std::uint32_t unit = graph_buffer_size / 8;
    step.size = (1 + below(4)) * unit + below(2);
    step.to = {below(graph_buffers), below(4) * unit};
    do {
      step.from = {below(graph_buffers), below(4) * unit};
    } while (step.from.buffer == step.to.buffer || step.from.buffer + step.to.buffer == 1);
    step.after = copies;
    for (std::uint32_t round = 0; round < thinning; ++round) step.after &= dice();
    if (step.kind == Step::Kind::copy) copies |= 1U << index;
  }
  return steps;
}

/// As docs/runtimes.md says: uploads have the first engine of their GPU, and all else the second of
/// its source.
std::uint32_t engine_of(const Step& copy) {
  return copy.from.buffer < 2 ? copy.to.buffer / 2 * 2 : copy.from.buffer / 2 * 2 + 1;
}

/// For each step, all that happen before it.
std::vector<StepSet> predecessors(const std::vector<Step>& steps) {
  std::vector<StepSet> before(steps.size());
  for (std::size_t later = 0; later < steps.size(); ++later) {
    const Step& step = steps[later];
    const bool is_copy = step.kind == Step::Kind::copy;
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      const bool is_named =
          (is_copy || step.kind == Step::Kind::wait) && StepSet{step.after}[earlier];
      if (steps[earlier].kind != Step::Kind::copy || is_named ||
          (is_copy && engine_of(step) == engine_of(steps[earlier]))) {
        before[later] |= before[earlier];
        before[later].set(earlier);
      }
    }
  }
  return before;
}

bool conflict(const Step& a, const Step& b) {
  const auto moves = [](const Step& step) {
    return step.kind == Step::Kind::copy || step.kind == Step::Kind::cpu_copy;
  };
  const auto meet = [&](Step::Place in_a, Step::Place in_b) {
    return in_a.buffer == in_b.buffer && in_a.offset < in_b.offset + b.size &&
           in_b.offset < in_a.offset + a.size;
  };
  return moves(a) && moves(b) && (meet(a.to, b.to) || meet(a.to, b.from) || meet(a.from, b.to));
}

std::set<Pair> reported_pairs(const SimulatedRun& run) {
  std::set<Pair> pairs;
  const std::regex two_steps(R"(perform<(\d+)[^]*perform<(\d+))");
  for (const auto& finding : run.summary().findings) {
    if (finding.kind == traces::FindingKind::advice) continue;
    std::smatch match;
    EXPECT_TRUE(std::regex_search(finding.message, match, two_steps)) << finding.message;
    pairs.insert(std::minmax({std::stoul(match[1]), std::stoul(match[2])}));
  }
  return pairs;
}

/// Returns whether the graph has a hazard.
bool compare_with_oracle(std::uint32_t seed) {
  const std::vector<Step> steps = random_graph(seed);
  const std::vector<StepSet> before = predecessors(steps);
  std::set<Pair> expected;
  for (std::size_t later = 0; later < steps.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      if (!before[later][earlier] && conflict(steps[earlier], steps[later])) {
        expected.emplace(earlier, later);
      }
    }
  }

  const ScratchFolder folder;
  const std::string file = folder.write(
      "steps", {reinterpret_cast<const char*>(steps.data()), steps.size() * sizeof(Step)});
  const SimulatedRun run({test_program("copy_graph"), file},
                         {"--runtime", seed % 4 == 0 ? "rocr" : "shim"});
  EXPECT_EQ(run.status, expected.empty() ? 0 : 3) << run.err;
  const std::set<Pair> reported = reported_pairs(run);
  for (const Pair& pair : reported) EXPECT_TRUE(expected.contains(pair)) << run.err;

  // A later step that has taken over one's bytes is named in its place.
  const auto is_reported_against = [&](std::size_t step, std::size_t other) {
    for (std::size_t heir = step; heir < steps.size(); ++heir) {
      if ((heir == step || before[heir][step]) && reported.contains(std::minmax({heir, other}))) {
        return true;
      }
    }
    return false;
  };
  for (const auto& [first, second] : expected) {
    EXPECT_TRUE(is_reported_against(first, second) || is_reported_against(second, first))
        << "steps " << first << " and " << second << '\n'
        << run.err;
  }
  return !expected.empty();
}

TEST(Oracle, AgreesOnRandomGraphsOfCopies) {
  const char* wanted = std::getenv("COPYSIM_GRAPHS");
  const std::uint32_t graphs = wanted != nullptr ? std::stoul(wanted) : 60;
  std::uint32_t with_hazards = 0;
  for (std::uint32_t seed = 1; seed <= graphs && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    with_hazards += compare_with_oracle(seed) ? 1 : 0;
  }
  std::printf("%u of %u graphs have hazards\n", with_hazards, graphs);
  EXPECT_GT(with_hazards, graphs / 5);
  EXPECT_LT(with_hazards, graphs - graphs / 10);
}

TEST(Oracle, ByteSetsAgreeWithPlainSets) {
  const auto make = [](std::vector<bool>& plain) {
    model::ByteSet set;
    const Address longest = *rc::gen::element<Address>(2, 100, 70'000);
    const Address latest = *rc::gen::element<Address>(200, 70'000);
    for (int count = *rc::gen::inRange(1, 12); count > 0; --count) {
      const Address begin = *rc::gen::resize(100, rc::gen::inRange<Address>(1, latest));
      const Address end = begin + *rc::gen::resize(100, rc::gen::inRange<Address>(1, longest));
      set.add({begin, end});
      std::fill(plain.begin() + begin, plain.begin() + end, true);
    }
    set.seal();
    return set;
  };
  EXPECT_TRUE(rc::check([&] {
    std::vector<bool> in_first(140'000);
    std::vector<bool> in_second(in_first.size());
    const model::ByteSet first = make(in_first);
    const model::ByteSet second = make(in_second);
    std::optional<Address> shared;
    bool covers = true;
    for (Address address = 0; address < in_first.size(); ++address) {
      if (!shared && in_first[address] && in_second[address]) shared = address;
      covers &= in_first[address] || !in_second[address];
    }
    RC_ASSERT(first.first_shared_with(second) == shared);
    RC_ASSERT(first.covers(second) == covers);
  }));
}

}  // namespace
}  // namespace copysim::testing
