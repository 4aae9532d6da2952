#pragma once

#include "hsa_shim/runtime/status_error.h"
#include "model/memory/address_space.h"

namespace copysim::hsa {

/// Simulated memory that lasts as long as this object does.
class OwnedMemory {
 public:
  /// Takes over the result of `allocate` or `lock`, and fails the call if there is none.
  OwnedMemory(model::AddressSpace& space, model::Allocation* allocation)
      : m_space(space), m_allocation(allocation) {
    require(allocation != nullptr, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  }

  /// Host memory that every GPU can touch, for rings, signals and the like.
  OwnedMemory(model::AddressSpace& space, Bytes size)
      : OwnedMemory(space, space.allocate(model::MemoryKind::runtime, machine::first_cpu, size)) {
    m_allocation->granted.set();
  }

  ~OwnedMemory() { m_space.release(*m_allocation); }
  OwnedMemory(const OwnedMemory&) = delete;
  OwnedMemory& operator=(const OwnedMemory&) = delete;

  model::Allocation& operator*() const { return *m_allocation; }
  model::Allocation* operator->() const { return m_allocation; }
  [[nodiscard]] Address address() const { return m_allocation->range.begin; }

  template <class T>
  [[nodiscard]] T* as(Bytes offset = {}) const {
    return reinterpret_cast<T*>(m_allocation->data + offset.count());
  }

 private:
  model::AddressSpace& m_space;
  model::Allocation* m_allocation;
};

}  // namespace copysim::hsa
