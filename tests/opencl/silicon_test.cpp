// The model against published measurements, each taken as its source describes. All but one are
// repeated by an OpenCL program under `copysim run`.

#include <fmt/core.h>

#include <algorithm>
#include <boost/tokenizer.hpp>
#include <cmath>
#include <fstream>
#include <numeric>
#include <regex>

#include "model/machine/machine_file.h"
#include "model/vc4/qpus.h"
#include "tests/opencl/pi_run.h"

namespace copysim::testing {
namespace {

namespace vc4 = model::vc4;

struct Measurement {
  std::string dataset;
  std::string board;
  std::string operation;
  std::string qpus;
  std::string shape;
  std::string metric;
  double value = 0;

  [[nodiscard]] std::string clock() const {
    return board.find("300 MHz") != std::string::npos ? "gpu.clock_mhz=300" : "gpu.clock_mhz=250";
  }
};

std::vector<Measurement> measurements() {
  std::vector<Measurement> all;
  std::ifstream file(COPYSIM_VC4_SILICON);
  std::string line;
  std::getline(file, line);
  while (std::getline(file, line)) {
    const boost::tokenizer<boost::escaped_list_separator<char>> cells(line);
    const Words row(cells.begin(), cells.end());
    all.push_back(
        {row.at(0), row.at(1), row.at(3), row.at(4), row.at(5), row.at(7), std::stod(row.at(8))});
  }
  return all;
}

struct Block {
  int rows = 0;
  int words = 0;

  [[nodiscard]] int bytes() const { return 4 * rows * words; }
};

/// "16 rows x 16 words" or "8x16", after the engine's name if there is one.
Block block_in(const std::string& text, const std::string& engine) {
  // This one varies only the pitch of its source's usual load.
  if (text.starts_with(engine + " pitch 64 B")) return {8, 16};
  std::smatch match;
  if (!std::regex_search(text, match,
                         std::regex("(?:^|" + engine + R"( )(\d+)(?: \w+ x |x)(\d+))"))) {
    throw std::runtime_error("no shape in: " + text);
  }
  return {std::stoi(match[1]), std::stoi(match[2])};
}

constexpr int bytes_each_way = 256 << 10;

double in_metric_of(const Measurement& row, FractionalTime time) {
  return row.metric == "us" ? time.count() / 1e3 : bytes_each_way / time.count() * 1e3;
}

/// Each QPU starts a DMA and waits for it, in a loop, without the mutex. The sources did that in
/// assembly. Unrolled four times, the kernel has about as many instructions for each DMA.
double dma_in_opencl(const Measurement& row) {
  const bool loads = row.operation != "dma_store";
  const bool stores = row.operation != "dma_load";
  const Block first = block_in(row.shape, loads ? "VDR" : "VDW");
  const Block store = stores ? block_in(row.shape, "VDW") : first;
  std::string round;
  if (loads) {
    round = fmt::format("vc4cl_dma_copy(a, (__global int{}*)in, {});", first.words, first.rows);
  }
  for (int done = 0; stores && done < first.bytes(); done += store.bytes()) {
    round += fmt::format("vc4cl_dma_copy((__global int{}*)out, b, {});", store.words, store.rows);
  }
  const std::string body =
      fmt::format(R"(
    __local int{} a[{}];
    __local int{} b[{}];
    for (int j = get_local_id(0); j < {}; j += {}) {{ {} }})",
                  first.words, first.rows, store.words, store.rows,
                  bytes_each_way / first.bytes() / 4, row.qpus, round + round + round + round);
  const Words options{"--no-check", "--set", row.clock()};
  return in_metric_of(row, profile_of(run_body(body, {.x = std::stoi(row.qpus)}, options)).busy);
}

/// For a store of more rows than the VPM gives a kernel. It leaves out the compiler and the SDRAM.
double store_on_engine(const Measurement& row, Block block) {
  // Its fibers never end, so it must not be destroyed.
  static const auto* const pi =
      new machine::Machine(machine::load_machine("rpi3", Words{row.clock()}));
  static auto* const qpus = new vc4::Qpus(*pi);
  const vc4::DmaShape shape{traces::Access::write, static_cast<std::uint32_t>(block.rows),
                            static_cast<std::uint32_t>(4 * block.words)};
  qpus->start({.program = [&](vc4::Qpu& qpu) {
    qpu.dma({&shape, 1}, bytes_each_way / block.bytes(), {vc4::branch_instructions});
  }});
  return in_metric_of(row, qpus->time_of(qpus->run_until(~vc4::Clocks{0}).end));
}

double dma(const Measurement& row) {
  if (row.operation != "dma_store") return dma_in_opencl(row);
  const Block block = block_in(row.shape, "VDW");
  return block.rows > static_cast<int>(vc4::vpm_rows) ? store_on_engine(row, block)
                                                      : dma_in_opencl(row);
}

double empty_kernel(const Measurement& row, int groups) {
  return in_metric_of(row, profile_of(run_source("__kernel void k() {}", {.groups = groups})).busy);
}

/// The figure after `label`, in the part of clpeak's output that has `heading`.
double clpeak_figure(const std::string& output, const std::string& heading,
                     const std::string& label) {
  const std::string part = output.substr(output.find(heading));
  std::smatch match;
  if (!std::regex_search(part, match, std::regex(label + R"( *: ([\d.]+))"))) {
    throw std::runtime_error("clpeak gave no " + label);
  }
  return std::stod(match[1]);
}

struct Repeated {
  std::string kind;
  double value = 0;
};

/// Nothing for a row of an older VC4C, or one whose program is not described.
std::optional<Repeated> repeat(const Measurement& row, const std::string& clpeak) {
  if (row.operation.starts_with("dma_") && row.metric != "instructions") return {{"DMA", dma(row)}};
  if (row.dataset == "vc4c-2021-after-tmu-grouping") {
    return {{"bandwidth", 1e3 * clpeak_figure(clpeak, "Global memory", row.shape)}};
  }
  if (row.operation == "compute_sp") {
    return {{"arithmetic", clpeak_figure(clpeak, "Single-precision", row.shape)}};
  }
  if (row.operation.starts_with("enqueue")) {
    const std::string call = row.operation.substr(0, row.operation.find(' '));
    return {{"host", 1e3 * clpeak_figure(clpeak, "Transfer", call)}};
  }
  if (row.operation == "kernel_launch_latency") {
    return {{"launch", clpeak_figure(clpeak, "Kernel launch", "latency")}};
  }
  if (row.operation == "launch_bare") return {{"launch", empty_kernel(row, 1)}};
  if (row.shape.ends_with("with work-group loop"))
    return {{"launch", empty_kernel(row, 640 * 480 / 12)}};
  return std::nullopt;
}

TEST(VideoCoreSilicon, IsWithinItsStatedErrors) {
  COPYSIM_NEEDS(COPYSIM_VC4_SILICON, "silicon/vc4.csv under COPYSIM_SHARED_DIR");
  COPYSIM_NEEDS("/usr/bin/clpeak", "the package clpeak");
  // clpeak sizes its buffers by the memory, and the rates do not depend on it.
  const SimulatedRun clpeak(
      {"clpeak", "--global-bandwidth", "--compute-sp", "--transfer-bandwidth", "--kernel-latency"},
      {"-m", "rpi3", "--set", "gpu.memory_mib=4"});
  ASSERT_EQ(clpeak.status, 0) << clpeak.err;

  std::map<std::string, std::vector<double>> errors;
  for (const Measurement& row : measurements()) {
    const std::optional<Repeated> repeated = repeat(row, clpeak.out);
    if (!repeated) continue;
    const double error = repeated->value / row.value - 1;
    fmt::print("{:8.2f} for {:8.2f} {:7}{:+6.1f}%  {}, {}\n", repeated->value, row.value,
               row.metric, 100 * error, row.operation, row.shape);
    errors[repeated->kind].push_back(std::abs(error));
    errors["all"].push_back(std::abs(error));
  }
  for (const auto& [kind, rows, limit] :
       {std::tuple{"DMA", 16, 0.06}, std::tuple{"bandwidth", 5, 0.15}, std::tuple{"launch", 3, 0.1},
        std::tuple{"host", 2, 0.1}, std::tuple{"arithmetic", 5, 0.3}, std::tuple{"all", 31, 0.1}}) {
    const double mean = std::reduce(errors[kind].begin(), errors[kind].end()) / rows;
    fmt::print("{}: {:.1f}% on average over {} rows\n", kind, 100 * mean, rows);
    EXPECT_EQ(errors[kind].size(), rows) << kind;
    EXPECT_LT(mean, limit) << kind;
  }
}

}  // namespace
}  // namespace copysim::testing
