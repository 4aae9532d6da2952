#pragma once

#include <vector>

#include "model/amd/gfx9/wave.h"
#include "model/context.h"
#include "model/fabric/load.h"
#include "model/memory/footprint.h"

namespace copysim::model::gfx9 {

/// Memory as the waves of one kernel see it. It translates their accesses and keeps the account.
class WaveMemory {
 public:
  WaveMemory(Context& context, NodeId gpu, Address packet)
      : m_context(context), m_gpu(gpu), m_packet(packet) {}

  /// A vector access. Throws DeviceError if the hardware would fault.
  std::byte* touch(Wave& wave, Address address, Bytes size, Access access) {
    Window& window = window_for(address, size, access);
    window.touched = {std::min(window.touched.begin, address),
                      std::max(window.touched.end, address + size.count())};
    window.bytes += size;
    if (access == Access::read) {
      wave.load_in_flight = std::max(wave.load_in_flight, window.round_trip);
    }
    return window.allocation->data_at(address);
  }

  /// A read of one value for the whole wave. Caches serve nearly all of these, so it is free.
  std::byte* read_cached(Address address, Bytes size) {
    return window_for(address, size, Access::read).allocation->data_at(address);
  }

  void wait_for_loads(Wave& wave) {
    if (wave.load_in_flight == Time::zero()) return;
    ++m_stalls;
    wave.age += std::exchange(wave.load_in_flight, Time::zero());
  }

  void note_computed_store() { m_computes = true; }

  /// Adds the slice's traffic to `load`. Translations are dropped, since memory may be freed before
  /// the next slice.
  void end_slice(Load& load);

  /// Whether every value stored so far was a constant or unchanged loaded data.
  [[nodiscard]] bool only_moves_data() const { return !m_computes; }
  [[nodiscard]] std::uint64_t stalls() const { return m_stalls; }
  [[nodiscard]] const Footprint& footprint() const { return m_footprint; }

 private:
  /// One allocation, read or written.
  struct Window {
    AddressRange mapped;
    Access access{};
    const Allocation* allocation = nullptr;
    bool cached = false;
    Time round_trip{};
    AddressRange touched{~Address{0}, 0};
    Bytes bytes;
  };

  Window& window_for(Address address, Bytes size, Access access) {
    for (Window& window : m_windows) {
      if (window.access == access && window.mapped.contains(address, size)) return window;
    }
    return open_window(address, size, access);
  }
  Window& open_window(Address address, Bytes size, Access access);

  Context& m_context;
  NodeId m_gpu;
  Address m_packet;
  std::vector<Window> m_windows;
  Footprint m_footprint;
  bool m_computes = false;
  std::uint64_t m_stalls = 0;
};

}  // namespace copysim::model::gfx9
