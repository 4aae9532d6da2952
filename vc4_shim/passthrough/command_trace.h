#pragma once

#include <CL/cl_icd.h>

#include <chrono>
#include <deque>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "events/event_stream.h"
#include "traces/recorder.h"

namespace copysim::opencl {

/// One end of a copy. Without a buffer, it is the program's memory.
struct CopyEnd {
  cl_mem buffer = nullptr;
  std::size_t offset = 0;
};

/// What a call put in a queue.
struct RealCommand {
  events::Work work = events::Work::copy;
  std::optional<CopyEnd> source;
  std::optional<CopyEnd> destination;
  Bytes bytes;
  std::size_t rows = 1;
  std::string kernel;
};

/// The trace of a process on a real OpenCL platform. Any thread may use it.
class CommandTrace final : private events::EventStream {
 public:
  CommandTrace(const cl_icd_dispatch& real, const std::filesystem::path& work_directory);

  events::Origin begin(events::ApiCall& call);
  void end(events::ApiCall& call, cl_int code);

  void note_buffer(cl_mem buffer, std::size_t size);
  void note_sub_buffer(cl_mem buffer, cl_mem parent, std::size_t offset);
  /// Call it before the program's last reference goes.
  void note_release(cl_mem buffer);
  /// Takes over one reference to `event`.
  void note_command(const events::Origin& origin, cl_command_queue queue, cl_event event,
                    const RealCommand& command);

  /// Records the commands that have ended.
  void collect();
  void note_exit(int status);
  /// In the child of a fork, which must leave the parent's trace alone.
  void abandon() {
    m_is_abandoned = true;
    publish(&events::Observer::forked);
  }

 private:
  struct Pending {
    cl_event event = nullptr;
    events::Operation record;
    std::string kernel;
  };

  struct QueueState {
    std::string name;
    std::deque<Pending> pending;
  };

  struct Known {
    events::Place place;
    bool is_whole = false;
  };

  [[nodiscard]] Time now() const override { return std::chrono::steady_clock::now() - m_start; }
  events::ThreadState& caller() override;
  events::Traffic traffic_of(const CopyEnd& end, events::Access access, Bytes bytes);
  /// False if the command has yet to end.
  bool conclude(Pending& command);

  const cl_icd_dispatch& m_real;
  std::chrono::steady_clock::time_point m_start = std::chrono::steady_clock::now();
  std::recursive_mutex m_mutex;
  bool m_is_abandoned = false;
  traces::DeviceRecorder m_recorder;
  std::uint64_t m_allocations = 0;
  std::map<cl_mem, Known> m_buffers;
  std::map<cl_command_queue, QueueState> m_queues;
};

}  // namespace copysim::opencl
