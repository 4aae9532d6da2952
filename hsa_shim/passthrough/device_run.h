#pragma once

#include <filesystem>
#include <map>
#include <mutex>

#include "hsa_shim/api/front.h"

namespace copysim::hsa {

/// The events of a process on real devices: real clocks, freely running threads, and allocations as
/// far as the API shows them. All but `start` and `lock` need the lock.
class DeviceRun final : public events::EventStream,
                        public events::StreamLock,
                        private events::Observer {
 public:
  struct Node {
    std::string name;
    bool is_gpu = false;
  };

  /// Where a pointer leads. Memory that the runtime does not know is the first CPU's.
  struct Location {
    const Node* node = nullptr;
    std::optional<events::Place> place;
  };

  explicit DeviceRun(const Table& real) : m_real(real) {}

  /// Call it after each successful `hsa_init`. Returns false if there is no GPU. The timers are
  /// told of each event before it is recorded.
  bool start(const std::filesystem::path& work_directory,
             std::initializer_list<events::Observer*> timers);
  /// In the child of a fork, which must leave the parent's trace alone.
  void abandon() { m_recording = false; }

  events::EventStream* lock() override;
  void unlock() override { m_mutex.unlock(); }
  [[nodiscard]] Time now() const override;
  events::ThreadState& caller() override;
  std::optional<events::Place> place_of(Address address) override { return locate(address).place; }

  /// Gives an operation the times between two of ROCr's timestamps.
  void set_times(events::Operation& operation, std::uint64_t start, std::uint64_t end) const;
  [[nodiscard]] Location locate(Address address) const;
  [[nodiscard]] const Node& node_of(hsa_agent_t agent) const;

 private:
  struct KnownBuffer {
    events::AllocationId id{};
    Bytes size;
    const Node* node = nullptr;
    Address twin = 0;  ///< A lock's other address.
  };

  void call_began(events::ApiCall& call) override;
  void call_ended(events::ApiCall& call) override;

  void find_agents();
  [[nodiscard]] Time time_of_tick(std::uint64_t tick) const;
  KnownBuffer record(events::MemoryKind kind, const Node& node, Bytes size);
  void note_release(Address address);

  const Table& m_real;
  std::recursive_mutex m_mutex;
  std::atomic<bool> m_recording = false;
  bool m_has_started = false;
  Time m_boot_time_at_start{};
  std::uint64_t m_first_tick = 0;
  double m_ticks_per_second = 1;
  std::uint64_t m_allocations = 0;
  const Node m_host{"cpu0"};
  std::map<std::uint64_t, Node> m_nodes;  ///< By agent.
  std::multimap<Address, KnownBuffer> m_known;
};

}  // namespace copysim::hsa
