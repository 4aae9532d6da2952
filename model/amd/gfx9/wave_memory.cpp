#include "model/amd/gfx9/wave_memory.h"

namespace copysim::model::gfx9 {

WaveMemory::Window& WaveMemory::open_window(Address address, Bytes size, Access access) {
  const Allocation* allocation = m_context.memory.view(m_gpu, address, size, access).allocation;
  // Every wave reads the same few bytes of its packet, and those stay in the cache.
  const bool cached = allocation->range.contains(m_packet) && access == Access::read;
  return m_windows.emplace_back(Window{
      .mapped = allocation->range.whole_pages(),
      .access = access,
      .allocation = allocation,
      .cached = cached,
      .round_trip = cached ? Time{} : m_context.topology.round_trip(m_gpu, allocation->owner)});
}

void WaveMemory::end_slice(Load& load) {
  for (const Window& window : m_windows) {
    if (window.bytes == Bytes{} || window.cached) continue;
    const Allocation& allocation = *window.allocation;
    load.streams.push_back({allocation.owner, window.access, window.bytes});
    m_footprint.add(allocation, window.access, window.touched, window.bytes);
    m_context.cache.evict(AddressRange::of(address_of(allocation.data_at(window.touched.begin)),
                                           window.touched.size()));
  }
  m_windows.clear();
}

}  // namespace copysim::model::gfx9
