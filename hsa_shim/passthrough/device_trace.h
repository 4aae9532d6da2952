#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#include "hsa_shim/api/front.h"
#include "traces/process_log.h"

namespace copysim::hsa {

/// The trace of a process on real devices: real clocks, freely running threads, and allocations as
/// far as the API shows them. All but `start` and `try_lock` need the lock.
class DeviceTrace final : public BackEnd {
 public:
  struct Node {
    std::string name;
    bool is_gpu = false;
  };

  /// Where a pointer leads. Memory that the runtime does not know is the first CPU's.
  struct Location {
    const Node* node = nullptr;
    std::optional<traces::Place> place;
  };

  DeviceTrace(const Table& real, std::function<void(hsa_signal_t)> settle)
      : m_real(real), m_settle(std::move(settle)) {}

  /// Call it after each successful `hsa_init`. Returns false if there is no GPU.
  bool start(const std::filesystem::path& work_directory);
  /// In the child of a fork, which must leave the parent's trace alone.
  void abandon() { m_recording = false; }

  bool try_lock() override;
  void unlock() override { m_mutex.unlock(); }
  traces::Recorder& recorder() override { return m_recorder; }
  Time now() override;
  traces::ThreadId thread() override;
  std::optional<traces::Place> place_of(const void* pointer) override {
    return locate(pointer).place;
  }
  void settle(hsa_signal_t signal) override { m_settle(signal); }

  [[nodiscard]] Time time_of_tick(std::uint64_t tick) const;
  [[nodiscard]] Location locate(const void* pointer) const;
  [[nodiscard]] const Node& node_of(hsa_agent_t agent) const;

  void note_allocation(const void* pointer, Bytes size);
  void note_lock(const void* host, const void* alias, Bytes size);
  void note_release(const void* pointer);

 private:
  struct Known {
    traces::AllocationId id{};
    Bytes size;
    const Node* node = nullptr;
    Address twin = 0;  ///< A lock's other address.
  };

  void find_agents();
  Known record(traces::MemoryKind kind, const Node& node, Bytes size);

  const Table& m_real;
  std::function<void(hsa_signal_t)> m_settle;
  std::recursive_mutex m_mutex;
  std::atomic<bool> m_recording = false;
  std::optional<traces::ProcessLog> m_log;
  traces::Recorder m_recorder{[this](std::string_view packed) { m_log->append(packed); }};
  Time m_boot_time_at_start{};
  std::uint64_t m_first_tick = 0;
  double m_ticks_per_second = 1;
  std::uint64_t m_threads = 0;
  std::uint64_t m_allocations = 0;
  const Node m_host{"cpu0"};
  std::map<std::uint64_t, Node> m_nodes;  ///< By agent.
  std::multimap<Address, Known> m_known;
};

}  // namespace copysim::hsa
