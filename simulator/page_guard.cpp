#include "simulator/page_guard.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "preload/simulator.h"
#include "session/traps.h"

namespace copysim::simulator {
namespace {

namespace traps = session::traps;
using PendingUse = checker::Checker::PendingUse;

/// Memory that no work is using is opened this much at a time.
constexpr Bytes stride = 256_KiB;
/// Each access to a page that work uses only in part costs two signals.
constexpr std::uint32_t most_steps_on_a_page = 1024;
constexpr greg_t write_fault = 2;
constexpr greg_t fetch_fault = 16;

__thread Address stepped_page __attribute__((tls_model("initial-exec"))) = 0;

bool protect(AddressRange pages, int protection) {
  void* start = pointer_to(pages.begin);
  if (mprotect(start, pages.size().count(), protection) == 0) return true;
  // A file can be locked through a mapping that will not take writes.
  mprotect(start, pages.size().count(), protection & ~PROT_WRITE);
  return false;
}

AddressRange overlap_of(AddressRange a, AddressRange b) {
  return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
}

bool close_stepped_page(ucontext_t& /*context*/) {
  protect(AddressRange::of(std::exchange(stepped_page, 0), page_size), PROT_NONE);
  return false;
}

}  // namespace

PageGuard::PageGuard(checker::Checker& checker) : m_checker(checker) {
  checker.on_change = [this] { update(); };
  checker.before_release = [this] { open_all(); };
  traps::add_fault_handler(
      [this](Address address, ucontext_t& context) { return on_fault(address, context); });
}

void PageGuard::update() {
  if (!m_checker.has_unawaited_work()) {
    open_all();
    return;
  }
  m_steps.clear();
  for (const AddressRange pages : m_checker.pages_of_buffers()) {
    // Locks can overlap each other, and the first of them is guarded.
    auto region = m_regions.upper_bound(pages.begin);
    if (region == m_regions.end() || region->second.pages.begin >= pages.end) {
      region = m_regions.emplace(pages.end, Region{pages}).first;
    }
    if (!region->second.is_closed) close(region->second);
  }
}

void PageGuard::open_all() {
  for (const auto& [end, region] : m_regions) protect(region.pages, PROT_READ | PROT_WRITE);
  m_regions.clear();
}

void PageGuard::returning_to_program() {
  if (!std::exchange(m_simulator_has_opened, false)) return;
  for (auto& [end, region] : m_regions) {
    if (region.was_opened_for_simulator) close(region);
  }
}

void PageGuard::close(Region& region) {
  protect(region.pages, PROT_NONE);
  region = {.pages = region.pages, .is_closed = true};
}

void PageGuard::library_will_touch(AddressRange range) {
  returning_to_program();
  const AddressRange pages = range.whole_pages();
  for (auto entry = m_regions.upper_bound(pages.begin);
       entry != m_regions.end() && entry->second.pages.begin < pages.end; ++entry) {
    protect(overlap_of(pages, entry->second.pages), PROT_READ | PROT_WRITE);
    entry->second.is_closed = false;
  }
}

bool PageGuard::on_fault(Address address, ucontext_t& context) {
  const preload::Turn turn;
  const auto entry = m_regions.upper_bound(address);
  if (entry == m_regions.end() || !entry->second.pages.contains(address)) return false;
  Region& region = entry->second;
  region.is_closed = false;

  if (turn) {
    returning_to_program();
    return let_through(region, address, context);
  }
  // The simulator itself, or the child of a fork. A second fault shows a cause that is not ours.
  if (std::exchange(region.was_opened_for_simulator, true)) return false;
  m_simulator_has_opened = true;
  protect(region.pages, PROT_READ | PROT_WRITE);
  return true;
}

bool PageGuard::let_through(Region& region, Address address, ucontext_t& context) {
  const AddressRange page = AddressRange::of(align_down(address, page_size), page_size);
  const AddressRange around =
      overlap_of(AddressRange::of(align_down(address, stride), stride), region.pages);
  const greg_t* registers = context.uc_mcontext.gregs;
  if ((registers[REG_ERR] & fetch_fault) != 0) return false;
  const bool writes = (registers[REG_ERR] & write_fault) != 0;
  for (const AddressRange pages : {around, page}) {
    if (m_checker.pending_use_of(pages) == PendingUse::none &&
        protect(pages, PROT_READ | PROT_WRITE))
      return true;
  }

  const AddressRange byte = AddressRange::of(address, 1_B);
  const traps::AsReturnAddress shifted(context);
  const bool found = writes ? m_checker.check_cpu_access("a store", byte, {})
                            : m_checker.check_cpu_access("a load", {}, byte);

  if (!found && !traps::is_stepping() && m_checker.pending_use_of(page) == PendingUse::part &&
      ++m_steps[page.begin] <= most_steps_on_a_page) {
    stepped_page = page.begin;
    traps::start_stepping(context, close_stepped_page);
  }
  return protect(page, writes ? PROT_READ | PROT_WRITE : PROT_READ);
}

}  // namespace copysim::simulator
