#include "vc4_shim/passthrough/command_trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

namespace copysim::opencl {

CommandTrace::CommandTrace(const cl_icd_dispatch& real, const std::filesystem::path& work_directory)
    : m_real(real), m_recorder(*this, work_directory) {
  subscribe(m_recorder);
}

events::ThreadState& CommandTrace::caller() {
  thread_local events::ThreadState state;
  return state;
}

events::Origin CommandTrace::begin(events::ApiCall& call) {
  const std::scoped_lock lock(m_mutex);
  begin_call(call);
  return origin();
}

void CommandTrace::end(events::ApiCall& call, cl_int code) {
  if (code != CL_SUCCESS) call.error = -code;
  const std::scoped_lock lock(m_mutex);
  end_call(call);
}

void CommandTrace::note_buffer(cl_mem buffer, std::size_t size) {
  const std::scoped_lock lock(m_mutex);
  const events::AllocationId id{++m_allocations};
  m_buffers[buffer] = {.place = {id}, .is_whole = true};
  notify(events::Allocation{.id = id,
                            .at = now(),
                            .kind = events::MemoryKind::device,
                            .memory = "gpu0",
                            .bytes = Bytes{size}});
}

void CommandTrace::note_sub_buffer(cl_mem buffer, cl_mem parent, std::size_t offset) {
  const std::scoped_lock lock(m_mutex);
  m_buffers[buffer] = {.place = {m_buffers[parent].place.allocation, Bytes{offset}}};
}

void CommandTrace::note_release(cl_mem buffer) {
  const std::scoped_lock lock(m_mutex);
  const auto known = m_buffers.extract(buffer);
  if (known && known.mapped().is_whole) {
    notify(events::Release{.allocation = known.mapped().place.allocation, .at = now()});
  }
}

events::Traffic CommandTrace::traffic_of(const CopyEnd& end, events::Access access, Bytes bytes) {
  events::Traffic traffic{.access = access,
                          .memory = end.buffer != nullptr ? "gpu0" : "cpu0",
                          .bytes = bytes,
                          .span = bytes};
  if (const auto known = m_buffers.find(end.buffer); known != m_buffers.end()) {
    const events::Place& start = known->second.place;
    traffic.place = {start.allocation, start.offset + Bytes{end.offset}};
  }
  return traffic;
}

void CommandTrace::note_command(const events::Origin& origin, cl_command_queue queue,
                                cl_event event, const RealCommand& command) {
  const std::scoped_lock lock(m_mutex);
  QueueState& state = m_queues[queue];
  if (state.name.empty()) state.name = fmt::format("gpu0.queue{}", m_queues.size() - 1);
  events::Operation record = begin_operation({origin}, command.work, state.name, {});
  record.bytes = command.bytes;
  if (command.rows > 1) record.rows = command.rows;
  if (command.source) {
    record.traffic.push_back(traffic_of(*command.source, events::Access::read, command.bytes));
  }
  if (command.destination) {
    record.traffic.push_back(
        traffic_of(*command.destination, events::Access::write, command.bytes));
    record.engine = events::Engine::unknown;
    record.direction = events::direction_of(!command.source || command.source->buffer != nullptr,
                                            command.destination->buffer != nullptr, true);
  }
  state.pending.push_back({event, std::move(record), command.kernel});
}

bool CommandTrace::conclude(Pending& command) {
  cl_int status = CL_QUEUED;
  m_real.clGetEventInfo(command.event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                        nullptr);
  if (status > CL_COMPLETE) return false;

  const auto stamp = [&](cl_profiling_info name) {
    cl_ulong time = 0;
    m_real.clGetEventProfilingInfo(command.event, name, sizeof time, &time, nullptr);
    return Time{time};
  };
  // The device has a clock of its own. The command was queued at about the start of its call.
  events::Operation& record = command.record;
  const Time offset = record.called - stamp(CL_PROFILING_COMMAND_QUEUED);
  record.submitted = record.called;
  record.start = std::max(record.submitted, offset + stamp(CL_PROFILING_COMMAND_START));
  record.end = std::max(record.start, offset + stamp(CL_PROFILING_COMMAND_END));
  if (record.work == events::Work::compute) record.kernel = {.name = command.kernel};
  if (status == CL_COMPLETE) finish(record);
  m_real.clReleaseEvent(command.event);
  return true;
}

void CommandTrace::collect() {
  const std::scoped_lock lock(m_mutex);
  for (auto& [handle, queue] : m_queues) {
    while (!queue.pending.empty() && conclude(queue.pending.front())) queue.pending.pop_front();
  }
}

void CommandTrace::note_exit(int status) {
  if (m_is_abandoned) return;
  const std::scoped_lock lock(m_mutex);
  collect();
  notify(events::Exit::with_status(status, now()));
}

}  // namespace copysim::opencl
