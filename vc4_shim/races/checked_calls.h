#pragma once

#include "vc4_shim/device/kernel_code.h"

/// What a kernel calls when it is compiled as written. Those that device_calls has too mean the
/// same, but take no time.
namespace copysim::opencl::checked_calls {

void* load(ItemState* item, const Site* site, DeviceAddress address);
void store(ItemState* item, const Site* site, DeviceAddress address, const std::byte* value);
void* update(ItemState* item, const Site* site, DeviceAddress address);
void fill(ItemState* item, const Site* site, DeviceAddress to, std::uint32_t byte,
          std::uint32_t size);
void copy(ItemState* item, const Site* site, DeviceAddress to, DeviceAddress from,
          std::uint32_t count);
void copy_2d(ItemState* item, const Site* site, DeviceAddress to, DeviceAddress from,
             std::uint32_t count, std::uint32_t to_stride, std::uint32_t from_stride);
/// Returns the event.
std::uint32_t async_copy(ItemState* item, const Site* site, DeviceAddress to, DeviceAddress from,
                         std::uint32_t count, std::uint32_t to_stride, std::uint32_t from_stride,
                         std::uint32_t event);
void wait(ItemState* item, const Site* site, std::uint32_t count, DeviceAddress events);
void barrier(ItemState* item, const Site* site, std::uint32_t fences);
void lock(ItemState* item, const Site* site);
void unlock(ItemState* item, const Site* site);
void check(ItemState* item, const Site* site);
void unreachable(ItemState* item, const Site* site);

}  // namespace copysim::opencl::checked_calls
