// Feeds the input to an SDMA engine as its ring, or to a queue as AQL packets with kernels.

#include <cstring>

#include "model/amd/aql_packets.h"
#include "model/device_error.h"
#include "model/machine/machine_file.h"
#include "model/platform.h"

namespace copysim::model {
namespace {

constexpr NodeId gpu{1};
constexpr Bytes ring_size = 4_KiB;
/// The input lies at an address that never changes, so that it can point into itself.
constexpr Address base = 0x1000'0000;
constexpr Bytes memory_size = 8_KiB;
constexpr Address control = 0x2000'0000;
constexpr int most_events = 16;

Platform& start_platform() {
  // Few waves at once keep their scratch memory small.
  const std::array<std::string, 1> changes{"gpu.compute_units=1"};
  return *new Platform(machine::load_machine("mi50", changes), *new events::EventStream);
}

/// A new allocation each time, so that no code decoded from an earlier input is kept.
std::byte* map_afresh(Platform& platform, Address address) {
  std::byte* data = nullptr;
  if (const Allocation* old = platform.memory.find(address)) {
    data = old->data;
    platform.memory.release(*old);
  } else {
    data = new (std::align_val_t{page_size.count()}) std::byte[memory_size.count()];
  }
  std::memset(data, 0, memory_size.count());
  const AddressRange range = AddressRange::of(address, memory_size);
  platform.memory.map({.kind = MemoryKind::pinned, .range = range, .data = data})->granted.set();
  return data;
}

/// The hardware may refuse the input, but only by a DeviceError.
void run_events(Platform& platform) {
  try {
    for (int event = 0; event < most_events && platform.clock.next_event() != never; ++event) {
      platform.clock.run_next_event();
    }
  } catch (const DeviceError&) {
    return;
  }
}

void fuzz_packets(std::span<const std::byte> input) {
  static Platform& platform = start_platform();
  if (input.size() < 2 || input.size() > memory_size.count()) return;
  std::byte* const memory = map_afresh(platform, base);
  std::byte* const registers = map_afresh(platform, control);
  std::memcpy(memory, input.data(), input.size());

  const std::uint64_t length = std::min(input.size(), ring_size.count());
  if (input.size() % 2 == 0) {
    platform.attach_sdma_ring(gpu, 0, {base, ring_size, control});
    platform.ring_sdma_doorbell(gpu, 0, length, {});
    run_events(platform);
    platform.detach_sdma_ring(gpu, 0);
  } else {
    *reinterpret_cast<aql::QueueDescriptor*>(registers) = {.ring = base, .size = 4};
    const QueueId queue = platform.attach_queue(gpu, control);
    platform.ring_queue_doorbell(gpu, queue, length / sizeof(aql::Packet) % 4, {});
    run_events(platform);
    platform.detach_queue(gpu, queue);
  }
  while (platform.clock.next_event() != never) run_events(platform);
}

}  // namespace
}  // namespace copysim::model

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  copysim::model::fuzz_packets(std::as_bytes(std::span{data, size}));
  return 0;
}
