// The model against published measurements, each taken as its source describes.

#include <fmt/core.h>

#include <algorithm>
#include <boost/tokenizer.hpp>
#include <cmath>
#include <fstream>
#include <regex>

#include "model/machine/machine_file.h"
#include "model/vc4/qpus.h"
#include "tests/support/command.h"

namespace copysim::model::vc4 {
namespace {

struct Measurement {
  std::string dataset;
  std::string board;
  std::string operation;
  std::string qpus;
  std::string shape;
  std::string metric;
  double value = 0;
};

std::vector<Measurement> measurements() {
  std::vector<Measurement> all;
  std::ifstream file(COPYSIM_VC4_SILICON);
  std::string line;
  std::getline(file, line);
  while (std::getline(file, line)) {
    const boost::tokenizer<boost::escaped_list_separator<char>> cells(line);
    const testing::Words row(cells.begin(), cells.end());
    all.push_back(
        {row.at(0), row.at(1), row.at(3), row.at(4), row.at(5), row.at(7), std::stod(row.at(8))});
  }
  return all;
}

/// "16 rows x 16 words" or "8x16", after the engine's name if there is one.
DmaShape shape_in(const std::string& text, Access access) {
  const std::regex size(
      fmt::format(R"((?:^|{} )(\d+)(?: \w+ x |x)(\d+))", access == Access::read ? "VDR" : "VDW"));
  std::smatch match;
  if (!std::regex_search(text, match, size)) return {access, 8, 64};  // As its source's others.
  return {access, static_cast<std::uint32_t>(std::stoul(match[1])),
          static_cast<std::uint32_t>(4 * std::stoul(match[2]))};
}

/// Each QPU starts a DMA and waits for it, in a loop, until 256 KiB have gone each way.
double simulate(const Measurement& row) {
  constexpr std::uint32_t total = 256 << 10;
  const bool is_pi3 = row.board.find("300 MHz") != std::string::npos;
  const machine::Machine pi = machine::load_machine(
      "rpi3", testing::Words{is_pi3 ? "gpu.clock_mhz=300" : "gpu.clock_mhz=250"});
  const auto bytes_of = [](DmaShape shape) { return shape.rows * shape.row_bytes; };
  std::vector<DmaShape> round{
      shape_in(row.shape, row.operation == "dma_store" ? Access::write : Access::read)};
  if (row.operation == "dma_load+store") {
    const DmaShape store = shape_in(row.shape, Access::write);
    round.insert(round.end(), bytes_of(round.front()) / bytes_of(store), store);
  }

  // Its fibers never end, so it must not be destroyed.
  static auto* const kept = new std::vector<Qpus*>;
  Qpus& qpus = *kept->emplace_back(new Qpus(pi));
  const auto count = static_cast<std::uint32_t>(std::stoul(row.qpus));
  const std::uint32_t rounds = total / bytes_of(round.front());
  qpus.start({.qpus = count, .program = [&](Qpu& qpu) {
                qpu.dma(round, (rounds + qpu.index()) / count, branch_instructions);
              }});
  const Qpus::Slice all = qpus.run_until(~Clocks{0});
  const FractionalTime time = std::max<FractionalTime>(
      qpus.time_of(all.end),
      (all.read + all.written) / (pi.gpu.memory.peak * pi.gpu.memory.efficiency));
  return row.metric == "us" ? (time + pi.vc4.launch).count() / 1e3 : total / time.count() * 1e3;
}

TEST(VideoCoreSilicon, DmaIsWithinFifteenPercentOnAverage) {
  COPYSIM_NEEDS(COPYSIM_VC4_SILICON, "silicon/vc4.csv under COPYSIM_SHARED_DIR");
  double sum = 0;
  int count = 0;
  for (const Measurement& row : measurements()) {
    if (!row.operation.starts_with("dma_") || row.metric == "instructions") continue;
    const double simulated = simulate(row);
    fmt::print("{:7.1f} for {:7.1f} {:5}{:+6.1f}%  {}, {}\n", simulated, row.value, row.metric,
               100 * (simulated / row.value - 1), row.operation, row.shape);
    sum += std::abs(simulated / row.value - 1);
    ++count;
  }
  fmt::print("mean error over {} rows: {:.1f}%\n", count, 100 * sum / count);
  EXPECT_LT(sum / count, 0.15);
}

TEST(VideoCoreSilicon, ClpeakIsWithinTwentyFivePercent) {
  COPYSIM_NEEDS(COPYSIM_VC4_SILICON, "silicon/vc4.csv under COPYSIM_SHARED_DIR");
  COPYSIM_NEEDS("/usr/bin/clpeak", "the package clpeak");
  // clpeak sizes its buffers by the memory, and the rates do not depend on it.
  const testing::SimulatedRun run({"clpeak", "--global-bandwidth"},
                                  {"-m", "rpi3", "--set", "gpu.memory_mib=4"});
  ASSERT_EQ(run.status, 0) << run.err;
  int count = 0;
  for (const Measurement& row : measurements()) {
    if (row.dataset != "vc4c-2021-after-tmu-grouping") continue;
    std::smatch match;
    ASSERT_TRUE(std::regex_search(run.out, match, std::regex(row.shape + R"( *: ([\d.]+))")));
    fmt::print("{:8}{:6.0f} for {:4} MB/s\n", row.shape, 1e3 * std::stod(match[1]), row.value);
    EXPECT_NEAR(1e3 * std::stod(match[1]) / row.value, 1, 0.25) << row.shape;
    ++count;
  }
  EXPECT_EQ(count, 5);
}

}  // namespace
}  // namespace copysim::model::vc4
