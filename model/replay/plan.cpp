#include "model/replay/plan.h"

#include <algorithm>

namespace copysim::replay {

using traces::Access;
using traces::Direction;
using traces::Path;

/// Makes up the records of one copy.
class Planner::Writer {
 public:
  Writer(Planner& planner, const Request& request, const traces::Operation& recorded,
         const Play& play)
      : m_planner(planner),
        m_index(planner.m_index),
        m_request(request),
        m_thread(recorded.thread),
        m_by(recorded.by),
        m_play(play),
        m_uploads(request.direction == Direction::h2d),
        m_gpu(planner.m_target.topology.name(m_index.block(request.on_gpu.allocation).node)) {}

  void wait_for(std::vector<traces::Cause> causes) {
    m_play({traces::Wait{.id = m_index.new_event(false),
                         .thread = m_thread,
                         .name = "hsa_signal_wait_scacquire",
                         .end = Time{1},
                         .signal = signal,
                         .satisfied = true,
                         .causes = std::move(causes),
                         .by = m_by}});
  }

  void copy_directly() {
    m_play({operation(m_request.direction, traces::Engine::cpu, in_program({}, m_request.bytes),
                      on_gpu({}, m_request.bytes))});
  }

  void pin_in_place() {
    const Bytes size = m_request.bytes;
    const traces::AllocationId lock = m_index.new_block(
        {size, m_request.pageable, machine::first_cpu, traces::MemoryKind::locked});
    traces::Call locking = call("hsa_amd_memory_lock");
    locking.bytes = size;
    m_play(
        {.record = locking,
         .allocations = {
             {lock, {}, traces::MemoryKind::locked, host, size, locking.id, m_request.pageable}}});
    wait_for({{submit(lock, {}, size), signal}});
    traces::Call unlocking = call("hsa_amd_memory_unlock");
    unlocking.destination = {lock};
    m_play({.record = unlocking, .releases = {{lock, {}, unlocking.id}}});
  }

  void stage() {
    const std::vector<traces::AllocationId>& buffers = staging_buffers();
    const Bytes whole{m_planner.m_settings.buffer_size};
    const std::uint64_t chunks = divide_up(m_request.bytes.count(), whole.count());
    const std::uint64_t lap = buffers.size();
    const auto size_of = [&](std::uint64_t chunk) {
      return std::min(whole, m_request.bytes - whole * chunk);
    };
    std::vector<EventId> in_flight(lap);
    const auto dma = [&](std::uint64_t chunk) {
      in_flight[chunk % lap] = submit(buffers[chunk % lap], whole * chunk, size_of(chunk));
    };
    const auto memcpy = [&](std::uint64_t chunk) {
      m_play(
          {operation(Direction::h2h, traces::Engine::cpu, in_program(whole * chunk, size_of(chunk)),
                     in_buffer(buffers[chunk % lap], size_of(chunk)))});
    };

    for (std::uint64_t chunk = 0; chunk < chunks + lap; ++chunk) {
      if (chunk >= lap) {
        wait_for({{in_flight[chunk % lap], signal}});
        if (!m_uploads) memcpy(chunk - lap);
      }
      if (chunk >= chunks) continue;
      if (m_uploads) memcpy(chunk);
      dma(chunk);
    }
  }

 private:
  static constexpr std::string_view host = "cpu0";
  static constexpr traces::SignalId signal = made_up_signal;

  /// An engine has its buffers from the start, as the recorded one had, so they cost nothing here.
  const std::vector<traces::AllocationId>& staging_buffers() {
    std::vector<traces::AllocationId>& buffers = m_planner.m_buffers[m_thread];
    const Bytes size{m_planner.m_settings.buffer_size};
    while (buffers.size() < m_planner.m_settings.buffers) {
      buffers.push_back(
          m_index.new_block({size, {}, machine::first_cpu, traces::MemoryKind::pinned}));
      m_play({.record = call("hsa_amd_agents_allow_access"),
              .allocations = {{buffers.back(), {}, traces::MemoryKind::pinned, host, size}}});
    }
    return buffers;
  }

  traces::Call call(std::string_view name) {
    return {.id = m_index.new_event(false), .thread = m_thread, .name = name, .by = m_by};
  }

  [[nodiscard]] traces::Traffic in_program(Bytes offset, Bytes size) const {
    traces::Traffic side{
        .memory = host, .bytes = size, .span = size, .pageable = m_request.pageable};
    if (side.pageable) side.pageable->offset += static_cast<std::int64_t>(offset.count());
    return side;
  }

  static traces::Traffic in_buffer(traces::AllocationId buffer, Bytes size) {
    return {.memory = host, .bytes = size, .place = traces::Place{buffer}, .span = size};
  }

  [[nodiscard]] traces::Traffic on_gpu(Bytes offset, Bytes size) const {
    const traces::Place place{m_request.on_gpu.allocation, m_request.on_gpu.offset + offset};
    return {.memory = m_gpu, .bytes = size, .place = place, .span = size};
  }

  /// `near` is the side that is nearer to the program's memory.
  traces::Operation operation(Direction direction, traces::Engine engine, traces::Traffic near,
                              traces::Traffic far) {
    if (!m_uploads) std::swap(near, far);
    near.access = Access::read;
    far.access = Access::write;
    return {.id = m_index.new_event(true),
            .direction = direction,
            .engine = engine,
            .bytes = near.bytes,
            .thread = m_thread,
            .traffic = {near, far},
            .before = engine == traces::Engine::cpu
                          ? std::optional{traces::HostActivity{.calls = 0}}
                          : std::nullopt,
            .by = m_by};
  }

  EventId submit(traces::AllocationId buffer, Bytes offset, Bytes size) {
    m_play({call("hsa_signal_store_relaxed")});
    traces::Call submitting = call("hsa_amd_memory_async_copy");
    submitting.bytes = size;
    traces::Operation copy = operation(m_request.direction, traces::Engine::sdma,
                                       in_buffer(buffer, size), on_gpu(offset, size));
    copy.unit = m_gpu;
    copy.call = submitting.id;
    copy.signal = signal;
    m_play({submitting, {copy}});
    return copy.id;
  }

  Planner& m_planner;
  Index& m_index;
  const Request& m_request;
  traces::ThreadId m_thread;
  traces::Attribution m_by;
  const Play& m_play;
  bool m_uploads;
  std::string_view m_gpu;
};

Path Planner::path_for(const traces::Copy& copy) const {
  const bool uploads = copy.direction == Direction::h2d;
  const std::uint64_t size = copy.bytes.count();
  if (uploads && m_target.machine.gpu.large_bar && size < m_settings.direct_below) {
    return Path::direct;
  }
  const std::size_t limit = uploads ? m_settings.pin_uploads_above : m_settings.pin_downloads_above;
  return size > limit ? Path::pinned_in_place : Path::staged;
}

void Planner::consider(const traces::Copy& copy) {
  const Path path = path_for(copy);
  if (!copy.is_pageable || (path == copy.path && path != Path::staged)) return;
  for (const EventId event : copy.events) {
    m_replaced.resize(std::max(m_replaced.size(), traces::number(event) + 1));
    m_replaced[traces::number(event)] = true;
  }
  m_requests[copy.first_transfer] = {copy.direction, path, copy.bytes, *copy.on_gpu, copy.pageable};
}

void Planner::play_instead_of(const traces::Operation& recorded, const Play& play) {
  const auto entry = m_requests.extract(recorded.id);
  if (!entry) return;
  const Request& request = entry.mapped();
  Writer writer(*this, request, recorded, play);

  std::vector<traces::Cause> dependencies = recorded.causes;
  std::erase_if(dependencies,
                [](const auto& cause) { return cause.signal == traces::SignalId::none; });
  if (!dependencies.empty()) writer.wait_for(std::move(dependencies));
  switch (request.path) {
    case Path::direct: return writer.copy_directly();
    case Path::pinned_in_place: return writer.pin_in_place();
    default: return writer.stage();
  }
}

}  // namespace copysim::replay
