#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "checker/access_history.h"

namespace copysim::checker {

/// The program's allocations and locks as it asked for them. The model sees only what the runtime
/// made of that, which under real ROCr is blocks that several allocations share.
class ProgramBuffers {
 public:
  struct Buffer {
    /// As GPUs address it.
    AddressRange range;
    Actor made_by;
    std::optional<Actor> released_by;
  };

  struct Lock {
    AddressRange host;
    /// Empty for every agent.
    std::set<std::uint64_t> agents;
    Actor made_by;
  };

  void add(AddressRange range, const Actor& maker) { m_live[range.begin] = {range, maker}; }
  /// Returns the range of the buffer that began at `address`, if one did.
  std::optional<AddressRange> release(Address address, const Actor& releaser);
  [[nodiscard]] const Buffer* find(Address address) const;
  /// Looks among those that were released not long ago, too.
  [[nodiscard]] const Buffer* recall(Address address) const;

  /// Another thread's lock of some of the same bytes, for other agents.
  [[nodiscard]] const Lock* rival_of(const Lock& lock) const;
  void begin_lock(const Lock& lock) { m_locks[lock.host.begin].held.push_back(lock); }
  void finish_lock(Address host, AddressRange alias, const Actor& maker);
  /// Undoes one lock, by either of its addresses. The last at an address releases the aliases.
  std::vector<AddressRange> unlock(Address address, const Actor& releaser);

  [[nodiscard]] const std::map<Address, Buffer>& live() const { return m_live; }
  void clear();

 private:
  struct Locks {
    std::vector<Lock> held;
    std::set<Address> aliases;
  };

  std::map<Address, Buffer> m_live;
  std::deque<Buffer> m_released;
  std::map<Address, Locks> m_locks;  ///< By host address.
};

}  // namespace copysim::checker
