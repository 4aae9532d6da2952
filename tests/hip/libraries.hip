// rocPRIM against the standard library, and rocRAND against its own engines run on the host.

// rocRAND's engines are device code unless this says otherwise.
#define FQUALIFIERS __forceinline__ __host__ __device__

#include <rocrand/rocrand.h>
#include <rocrand/rocrand_philox4x32_10.h>
#include <rocrand/rocrand_xorwow.h>

#include <cmath>
#include <numeric>
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>

#include "kernel_checks.h"

namespace {

/// rocPRIM's calls come in pairs: the first says how much storage the second needs.
template <class Call>
void with_storage(Call call) {
  std::size_t size = 0;
  HIPCHECK(call(nullptr, size));
  const DeviceArray<char> storage(size);
  HIPCHECK(call(storage.get(), size));
}

template <class T>
void check_sums(std::size_t count) {
  std::vector<T> values = random_numbers<T>(count, 1000);
  const DeviceArray<T> input(values);
  std::partial_sum(values.begin(), values.end(), values.begin());

  const DeviceArray<T> total(1);
  with_storage([&](void* storage, std::size_t& size) {
    return rocprim::reduce(storage, size, input.get(), total.get(), count, rocprim::plus<T>{});
  });
  check_equal("reduce", total.download(), {values.back()});

  const DeviceArray<T> sums(count);
  with_storage([&](void* storage, std::size_t& size) {
    return rocprim::inclusive_scan(storage, size, input.get(), sums.get(), count,
                                   rocprim::plus<T>{});
  });
  check_equal("scan", sums.download(), values);
}

void check_sort(std::size_t count) {
  std::vector<i32> keys = random_numbers<i32>(count, ~u64{0});
  const DeviceArray<i32> input(keys);
  const DeviceArray<i32> sorted(count);
  with_storage([&](void* storage, std::size_t& size) {
    return rocprim::radix_sort_keys(storage, size, input.get(), sorted.get(), count);
  });
  std::sort(keys.begin(), keys.end());
  check_equal("radix sort", sorted.download(), keys);
}

void check_status(rocrand_status status) {
  if (status != ROCRAND_STATUS_SUCCESS) failed("rocRAND returned %d", status);
}

constexpr u64 seed = 12345;
constexpr std::size_t samples = 100'000;

template <class T, class Generate>
std::vector<T> generated(rocrand_rng_type type, Generate generate) {
  rocrand_generator generator = nullptr;
  check_status(rocrand_create_generator(&generator, type));
  if (type < ROCRAND_RNG_QUASI_DEFAULT) check_status(rocrand_set_seed(generator, seed));
  const DeviceArray<T> numbers(samples);
  check_status(generate(generator, numbers.get(), samples));
  std::vector<T> result = numbers.download();
  check_status(rocrand_destroy_generator(generator));
  return result;
}

void check_sequences() {
  rocrand_device::philox4x32_10_engine philox(seed, 0, 0);
  check_each("Philox", generated<u32>(ROCRAND_RNG_PSEUDO_PHILOX4_32_10, rocrand_generate),
             [&](std::size_t) { return philox(); });

  // Each item has a subsequence of its own, and writes its first number at its own index.
  std::vector<u32> firsts = generated<u32>(ROCRAND_RNG_PSEUDO_XORWOW, rocrand_generate);
  firsts.resize(1000);
  check_each("XORWOW", firsts,
             [](std::size_t index) { return rocrand_device::xorwow_engine(seed, index, 0)(); });

  // The first dimension is the Gray code of the index, reversed.
  check_each("Sobol", generated<u32>(ROCRAND_RNG_QUASI_SOBOL32, rocrand_generate),
             [](u32 index) { return __builtin_bitreverse32(index ^ index >> 1); });
}

template <class T>
void check_moments(const char* what, const std::vector<T>& numbers, double mean, double variance) {
  double sum = 0;
  double squares = 0;
  for (const T number : numbers) {
    sum += number - mean;
    squares += (number - mean) * (number - mean);
  }
  if (std::abs(sum) < 5 * std::sqrt(variance * samples) &&
      std::abs(squares / samples / variance - 1) < 0.03) {
    return;
  }
  failed("%s has mean %f and variance %f", what, mean + sum / samples, squares / samples);
}

void check_distributions(rocrand_rng_type type) {
  const auto normal = [](auto... start) { return rocrand_generate_normal(start..., 3, 2); };
  const auto wide = [](auto... start) { return rocrand_generate_normal_double(start..., 3, 2); };
  const auto poisson = [](auto... start) { return rocrand_generate_poisson(start..., 20); };
  check_moments("uniform", generated<float>(type, rocrand_generate_uniform), 0.5, 1.0 / 12);
  check_moments("normal", generated<float>(type, normal), 3, 4);
  check_moments("normal double", generated<double>(type, wide), 3, 4);
  check_moments("Poisson", generated<u32>(type, poisson), 20, 20);
}

}  // namespace

/// With an argument, it also tries what is slow.
int main(int count, char** /*arguments*/) {
  for (const std::size_t size : {1, 1000, 300'007}) {
    check_sums<i32>(size);
    check_sums<double>(size);
    check_sort(size);
  }
  check_sequences();
  check_distributions(ROCRAND_RNG_PSEUDO_PHILOX4_32_10);
  if (count > 1) {
    check_sort(
        1'500'000);  // From about a million keys, rocPRIM sorts by digits and not by merging.
    for (const rocrand_rng_type type : {ROCRAND_RNG_PSEUDO_XORWOW, ROCRAND_RNG_PSEUDO_MRG32K3A,
                                        ROCRAND_RNG_PSEUDO_MTGP32, ROCRAND_RNG_QUASI_SOBOL32}) {
      check_distributions(type);
    }
  }
  passed();
}
