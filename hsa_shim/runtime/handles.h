#pragma once

#include <map>
#include <memory>

#include "hsa_shim/runtime/status_error.h"

namespace copysim::hsa {

/// Objects that the program knows by handle. Handles are not reused, so a stale one is caught.
template <class Handle, class Object, hsa_status_t Invalid>
class Handles {
 public:
  Handle add(std::shared_ptr<Object> object) {
    m_objects[++m_count] = std::move(object);
    return {m_count};
  }

  [[nodiscard]] const std::shared_ptr<Object>& operator[](Handle handle) const {
    const auto found = m_objects.find(handle.handle);
    require(found != m_objects.end(), Invalid);
    return found->second;
  }

  void remove(Handle handle) { require(m_objects.erase(handle.handle) != 0, Invalid); }
  void clear() { m_objects.clear(); }

 private:
  std::uint64_t m_count = 0;
  std::map<std::uint64_t, std::shared_ptr<Object>> m_objects;
};

}  // namespace copysim::hsa
