// Random kernels, in which copysim and `oclgrind --data-races` must find the same ones wrong.

#include <fmt/core.h>

#include <cctype>
#include <cstdlib>
#include <random>
#include <set>

#include "tests/opencl/pi_run.h"

namespace copysim::testing {
namespace {

/// Writes kernels for groups of 4. It keeps clear of where the two tools are known to differ: no
/// barrier comes between a copy and its wait, only one copy writes global memory, and a word that
/// work-items give the same value is given no other.
class RandomKernel {
 public:
  explicit RandomKernel(unsigned seed) : m_random(seed) {}

  std::string text(int number) {
    std::string body;
    for (unsigned left = 2 + below(6); left != 0; --left) {
      const unsigned choice = below(10);
      body += choice < 6 ? access() : choice < 8 ? barrier() : copy();
    }
    return fmt::format(
        "__kernel void k{}(__global int* in, __global int* data, __global int* out) {{\n"
        "  __local int t[20]; int l = get_local_id(0), g = get_group_id(0), sum = 0; event_t e;\n"
        "  for (int i = l; i < 20; i += 4) t[i] = -1 - g;\n"
        "  barrier(CLK_LOCAL_MEM_FENCE);\n"
        "{}  out[512 + g * 4 + l] = sum;\n}}\n",
        number, body);
  }

 private:
  unsigned below(std::size_t limit) { return m_random() % limit; }
  std::string any(const Words& choices) { return choices[below(choices.size())]; }

  std::string access() {
    const bool is_local = below(2) == 0;
    const std::string base = is_local ? "t" : below(8) == 0 ? "data" : "(data + g * 20)";
    const std::string guard = any({"", "", "", "if (l == 1) ", "if (l < 2) ", "if (g == 1) "});
    const std::string index = any({"l", "l", "l", "3 - l", "4 + l", "2 * l", "8 + l", "1"});
    const std::string value = fmt::format("{} + g * 4 + l", 1000 * ++m_stores);
    const std::string word = fmt::format("{}[{}]", base, index);
    return "  " + guard +
           any({"sum += " + word, "sum += " + word, word + " = " + value, word + " = " + value,
                "atomic_add(&" + word + ", 100000)", fmt::format("sum += vload2(l, {}).y", base),
                fmt::format("(({} char*)({} + 16))[{}] = {}", is_local ? "__local" : "__global",
                            base, index, value),
                base + "[19] = 7", "sum += " + base + "[19]"}) +
           ";\n";
  }

  std::string barrier() {
    const std::string call = "barrier(" +
                             any({"CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE",
                                  "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"}) +
                             ");";
    return "  " + (below(20) == 0 ? "if (l < 2) " + call + " else " : "") + call + '\n';
  }

  std::string copy() {
    const bool goes_out = !m_has_copied_out && below(2) == 0;
    m_has_copied_out |= goes_out;
    const std::string local =
        "t + " + any({"0", "4", "8", "12", "12", "12", "12", "12", "12", "l"});
    const std::string global = goes_out ? "out + g * " + any({"32", "32", "32", "2"})
                                        : fmt::format("in + g * 32 + {}", 100 + below(500));
    const bool is_strided = below(3) == 0;
    std::string lines = fmt::format("  e = async_work_group_{}copy({}, {}, 4, {}0);\n",
                                    is_strided ? "strided_" : "", goes_out ? global : local,
                                    goes_out ? local : global, is_strided ? "2, " : "");
    if (below(3) == 0) lines += access();
    return below(12) == 0 ? lines : lines + "  wait_group_events(1, &e);\n";
  }

  std::mt19937 m_random;
  int m_stores = 0;
  bool m_has_copied_out = false;
};

/// The numbers that follow `prefix` in a log.
std::set<int> numbers_after(const std::string& prefix, const std::string& log) {
  std::set<int> all;
  for (std::size_t at = log.find(prefix); at != std::string::npos; at = log.find(prefix, at + 1)) {
    const std::string rest = log.substr(at + prefix.size(), 9);
    if (std::isdigit(rest[0]) != 0) all.insert(std::stoi(rest));
  }
  return all;
}

TEST(PiRaces, AgreeWithOclgrindOnRandomKernels) {
  COPYSIM_NEEDS("/usr/bin/oclgrind", "the package oclgrind");
  constexpr int count = 50;
  const char* given = std::getenv("COPYSIM_SEED");
  const unsigned seed = given != nullptr ? std::stoul(given) : 1;
  Words kernels;
  std::string source;
  for (int number = 0; number < count; ++number) {
    source += kernels.emplace_back(RandomKernel(seed * count + number).text(number));
  }
  const ScratchFolder folder;
  const std::string file = folder.write("random.cl", source);

  // Oclgrind's optimiser would remove some of the accesses.
  const Command oclgrind({"oclgrind", "--data-races", "--max-errors", "1000000", "--build-options",
                          "-cl-opt-disable", opencl_scenarios, "kernels", file,
                          std::to_string(count), "3"});
  ASSERT_EQ(oclgrind.status, 0) << oclgrind.err;
  const std::set<int> expected = numbers_after(" k", oclgrind.err);
  const SimulatedRun run = run_on_pi({"kernels", file, std::to_string(count), "3"});
  ASSERT_EQ(run.out, "done") << run.err;
  std::string hazards;
  for (const auto& found : run.summary().findings) {
    if (found.kind != traces::FindingKind::advice) hazards += found.message + '\n';
  }
  const std::set<int> actual = numbers_after("kernel 'k", hazards);

  for (int number = 0; number < count; ++number) {
    EXPECT_EQ(actual.contains(number), expected.contains(number)) << "COPYSIM_SEED=" << seed << '\n'
                                                                  << kernels[number];
  }
  fmt::print("Oclgrind finds {} of {} kernels wrong\n", expected.size(), count);
  EXPECT_GE(expected.size(), count / 10);
  EXPECT_LE(expected.size(), count - count / 10);
}

}  // namespace
}  // namespace copysim::testing
