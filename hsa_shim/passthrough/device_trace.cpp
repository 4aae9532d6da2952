#include "hsa_shim/passthrough/device_trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "common/libraries.h"
#include "hsa_shim/passthrough/real_runtime.h"

namespace copysim::hsa {
namespace {

/// HSA's timestamps follow this clock, and reading it is cheaper than asking ROCr.
Time boot_time() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds{now.tv_sec} + Time{now.tv_nsec};
}

}  // namespace

bool DeviceTrace::start(const std::filesystem::path& work_directory) {
  const std::scoped_lock lock(m_mutex);
  find_agents();
  if (std::ranges::none_of(m_nodes, [](const auto& entry) { return entry.second.is_gpu; })) {
    return false;
  }
  if (m_log) return true;

  std::uint64_t frequency = 1;
  m_real.hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &frequency);
  m_ticks_per_second = static_cast<double>(frequency);
  const Time before = boot_time();
  m_real.hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &m_first_tick);
  m_boot_time_at_start = before + (boot_time() - before) / 2;

  m_log.emplace(work_directory);
  m_recording = true;
  m_recorder.write(traces::Process{program_invocation_short_name});
  m_recorder.write(traces::Unrepeatable{.reason = "the times are measured"});
  const auto record_library = [this](std::string_view name, const link_map* library) {
    if (library != nullptr) m_recorder.write(traces::Library{name, release_of(*library)});
  };
  record_library("HIP", library_named(hip_library));
  record_library("ROCr", library_at(reinterpret_cast<void*>(m_real.hsa_init)));
  return true;
}

void DeviceTrace::find_agents() {
  std::vector<hsa_agent_t> agents;
  const auto collect = [](hsa_agent_t agent, void* list) {
    static_cast<std::vector<hsa_agent_t>*>(list)->push_back(agent);
    return HSA_STATUS_SUCCESS;
  };
  m_real.hsa_iterate_agents(collect, &agents);

  int cpus = 0;
  int gpus = 0;
  for (const hsa_agent_t agent : agents) {
    hsa_device_type_t type{};
    m_real.hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type);
    const bool is_gpu = type == HSA_DEVICE_TYPE_GPU;
    m_nodes[agent.handle] = {is_gpu ? fmt::format("gpu{}", gpus++) : fmt::format("cpu{}", cpus++),
                             is_gpu};
  }
}

bool DeviceTrace::try_lock() {
  if (!m_recording) return false;
  m_mutex.lock();
  return true;
}

Time DeviceTrace::now() { return boot_time() - m_boot_time_at_start; }

Time DeviceTrace::time_of_tick(std::uint64_t tick) const {
  const auto ticks = static_cast<double>(static_cast<std::int64_t>(tick - m_first_tick));
  return nearest(std::chrono::duration<double>{ticks / m_ticks_per_second});
}

traces::ThreadId DeviceTrace::thread() {
  thread_local traces::ThreadId id{};
  if (id == traces::ThreadId::none) {
    id = traces::ThreadId{++m_threads};
    m_recorder.write(traces::Thread{.id = id, .at = now(), .role = "program"});
  }
  return id;
}

const DeviceTrace::Node& DeviceTrace::node_of(hsa_agent_t agent) const {
  const auto found = m_nodes.find(agent.handle);
  return found == m_nodes.end() ? m_host : found->second;
}

DeviceTrace::Location DeviceTrace::locate(const void* pointer) const {
  const Address address = address_of(pointer);
  if (auto after = m_known.upper_bound(address); after != m_known.begin()) {
    const auto& [begin, known] = *--after;
    if (Bytes{address - begin} < known.size) {
      return {known.node, traces::Place{known.id, Bytes{address - begin}}};
    }
  }
  return {&m_host};
}

DeviceTrace::Known DeviceTrace::record(traces::MemoryKind kind, const Node& node, Bytes size) {
  const Known known{traces::AllocationId{++m_allocations}, size, &node};
  m_recorder.write(traces::Allocation{.id = known.id,
                                      .at = now(),
                                      .kind = kind,
                                      .memory = node.name,
                                      .bytes = size,
                                      .call = traces::Recorder::origin().call});
  return known;
}

void DeviceTrace::note_allocation(const void* pointer, Bytes size) {
  hsa_amd_pointer_info_t info{.size = sizeof info};
  m_real.hsa_amd_pointer_info(pointer, &info, nullptr, nullptr, nullptr);
  const Node& node = node_of(info.agentOwner);
  const auto kind = node.is_gpu ? traces::MemoryKind::device : traces::MemoryKind::pinned;
  m_known.emplace(address_of(pointer), record(kind, node, size));
}

void DeviceTrace::note_lock(const void* host, const void* alias, Bytes size) {
  Known known = record(traces::MemoryKind::locked, m_host, size);
  known.twin = address_of(alias);
  m_known.emplace(address_of(host), known);
  known.twin = address_of(host);
  m_known.emplace(address_of(alias), known);
}

void DeviceTrace::note_release(const void* pointer) {
  const auto found = m_known.find(address_of(pointer));
  if (found == m_known.end()) return;
  const Known known = m_known.extract(found).mapped();
  for (auto [twin, end] = m_known.equal_range(known.twin); twin != end; ++twin) {
    if (twin->second.id != known.id) continue;
    m_known.erase(twin);
    break;
  }
  m_recorder.write(traces::Release{
      .allocation = known.id, .at = now(), .call = traces::Recorder::origin().call});
}

}  // namespace copysim::hsa
