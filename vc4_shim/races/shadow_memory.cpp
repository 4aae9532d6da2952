#include "vc4_shim/races/shadow_memory.h"

#include <utility>

#include "common/address.h"

namespace copysim::opencl {

ShadowMemory::ShadowMemory(std::span<const std::byte> original, bool local, Bytes& used)
    : is_local(local),
      m_original(original),
      m_data(new std::byte[original.size()]),
      m_pages(divide_up(original.size(), page_bytes)),
      m_used(used) {}

std::unique_ptr<ShadowMemory::Page> ShadowMemory::open_page(std::size_t number) {
  const std::span rest = m_original.subspan(number * page_bytes);
  std::copy_n(rest.data(), std::min<std::size_t>(rest.size(), page_bytes),
              &m_data[number * page_bytes]);
  return std::make_unique<Page>();
}

std::vector<ShadowCell> ShadowMemory::new_cells(const Page& page) {
  std::vector<ShadowCell> cells(page_bytes / page.cell_bytes);
  m_used += Bytes{std::span{cells}.size_bytes()};
  return cells;
}

void ShadowMemory::split_words(Page& page) {
  const std::uint32_t word = std::exchange(page.cell_bytes, 1);
  for (std::vector<ShadowCell>& cells : page.cells) {
    if (cells.empty()) continue;
    const std::vector<ShadowCell> words = std::exchange(cells, new_cells(page));
    for (std::size_t byte = 0; byte < cells.size(); ++byte) cells[byte] = words[byte / word];
    m_used -= Bytes{std::span{words}.size_bytes()};
  }
}

}  // namespace copysim::opencl
