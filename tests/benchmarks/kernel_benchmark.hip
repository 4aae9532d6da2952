// What interpreting a kernel costs in wall time, beside the host doing the same work in the same
// run.

#include <benchmark/benchmark.h>

#include "../hip/kernel_checks.h"
#include "wall_time.h"

namespace {

using copysim::testing::wall_seconds_for;

template <class OnHost, class OnGpu>
void compare(benchmark::State& state, const char* counter, OnHost on_host, OnGpu on_gpu) {
  double simulated = 0;
  double plain = 0;
  while (state.KeepRunning()) {
    plain += wall_seconds_for([&] {
      on_host();
      benchmark::ClobberMemory();
    });
    const double seconds = wall_seconds_for([&] {
      on_gpu();
      HIPCHECK(hipDeviceSynchronize());
    });
    state.SetIterationTime(seconds);
    simulated += seconds;
  }
  state.counters[counter] = simulated / plain;
}

/// HIP copies within one GPU with a kernel of its own.
void hip_blit_256_mib(benchmark::State& state) {
  const auto source = random_numbers<u64>((256 << 20) / sizeof(u64), ~u64{0});
  const std::size_t size = source.size() * sizeof(u64);
  std::vector<u64> destination(source.size());
  const DeviceArray<u64> from(source);
  const DeviceArray<u64> to(destination);
  compare(
      state, "times_memcpy", [&] { std::memcpy(destination.data(), source.data(), size); },
      [&] { HIPCHECK(hipMemcpy(to.get(), from.get(), size, hipMemcpyDeviceToDevice)); });
  check_equal("copy", to.download(), destination);
}

/// The argument is the most workgroups for each compute unit. With few, each item loops.
void vector_add_16_mi(benchmark::State& state) {
  constexpr std::size_t count = 16 << 20;
  const auto a = random_numbers<int>(count, 1000, 1);
  const auto b = random_numbers<int>(count, 1000, 2);
  std::vector<int> sums(count);
  const DeviceArray<int> left(a);
  const DeviceArray<int> right(b);
  const DeviceArray<int> results(sums);
  const unsigned groups = HipTest::setNumBlocks(state.range(0), threadsPerBlock, count);
  compare(
      state, "times_host_loop",
      [&] { std::transform(a.begin(), a.end(), b.begin(), sums.begin(), std::plus{}); },
      [&] {
        HipTest::vectorADD<<<groups, threadsPerBlock>>>(left.get(), right.get(), results.get(),
                                                        count);
      });
  check_equal("sum", results.download(), sums);
}

void five_times(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(5)->UseManualTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK(hip_blit_256_mib)->Apply(five_times);
BENCHMARK(vector_add_16_mi)
    ->ArgName("groups_per_cu")
    ->Arg(blocksPerCU)
    ->Arg(1 << 16)
    ->Apply(five_times);

}  // namespace

BENCHMARK_MAIN();
