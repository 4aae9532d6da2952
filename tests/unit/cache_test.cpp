#include "model/host/cache.h"

#include <gtest/gtest.h>

namespace copysim::model {
namespace {

/// Rates of 8, 4, 2 and 1 bytes a nanosecond, from the first level out.
machine::Host four_levels() {
  return {.cache = 64_KiB,
          .cached_copy = {4},
          .uncached_copy = {1},
          .first_cache = {4_KiB, {8}},
          .shared_cache = {1_MiB, {2}},
          .streaming_from = 8_MiB,
          .streaming_copy = {1.6},
          .read_share = 0.25,
          .device_penalty = 0.5,
          .snoop_ns_per_kib = 10};
}

AddressRange source_of(Bytes size) { return AddressRange::of(1 << 28, size); }
AddressRange buffer_of(Bytes size) { return AddressRange::of(1 << 29, size); }

double ns_per_byte(Cache& cache, Bytes size) {
  return cache.copy(source_of(size), buffer_of(size)).count() / size.as_double();
}

TEST(Cache, ARepeatedCopyRunsAtTheRateOfTheLevelThatHoldsBothSides) {
  const machine::Host host = four_levels();
  for (const auto& [size, expected] :
       {std::pair{1_KiB, 0.125}, {16_KiB, 0.25}, {256_KiB, 0.5}, {2_MiB, 1.0}}) {
    Cache cache(host);
    EXPECT_DOUBLE_EQ(ns_per_byte(cache, size), 1) << "cold";
    EXPECT_DOUBLE_EQ(ns_per_byte(cache, size), expected) << size.count();
  }
  Cache cache(host);
  EXPECT_DOUBLE_EQ(ns_per_byte(cache, 8_MiB), 1 / 1.6);
}

TEST(Cache, AStreamLeavesASmallBufferInTheCore) {
  const machine::Host host = four_levels();
  Cache cache(host);
  const auto stream = [&] {
    FractionalTime time{};
    for (Bytes offset; offset < 768_KiB; offset += 8_KiB) {
      time += cache.copy(AddressRange::of(offset.count(), 8_KiB), buffer_of(8_KiB));
    }
    return time.count() / (768_KiB).as_double();
  };
  stream();
  EXPECT_DOUBLE_EQ(stream(), 0.25 * 0.5 + 0.75 * 0.25);
}

TEST(Cache, ADeviceTakesLinesFromTheCoreOnce) {
  const machine::Host host = four_levels();
  Cache cache(host);
  ns_per_byte(cache, 16_KiB);
  EXPECT_EQ(cache.evict(buffer_of(16_KiB)), Time{160});
  EXPECT_EQ(cache.evict(buffer_of(16_KiB)), Time{0});
  EXPECT_DOUBLE_EQ(ns_per_byte(cache, 16_KiB), 0.25 * 0.25 + 0.75 * 0.375);

  ns_per_byte(cache, 256_KiB);
  EXPECT_EQ(cache.evict(buffer_of(256_KiB)), Time{320}) << "half of the core's cache";
}

}  // namespace
}  // namespace copysim::model
