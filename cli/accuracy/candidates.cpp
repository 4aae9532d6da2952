#include "cli/accuracy/candidates.h"

#include <span>

namespace copysim::accuracy {
namespace {
namespace evidence {

using enum Operation;

template <Operation... Wanted>
bool of(const Experiment& row) {
  return ((row.operation == Wanted) || ...);
}

/// Only short copies show fixed costs.
bool is_short(const Experiment& row) { return row.bytes <= 1_MiB; }
bool of_any(const Experiment& /*row*/) { return true; }

/// HIP's events add a runtime's own overheads, which say nothing about an engine.
bool of_engine(const Experiment& row) {
  return is_short(row) && of<copy, copy_both_ways, dma_h2d_4_queued, dma_d2h_4_queued>(row);
}
bool of_whole_dma(const Experiment& row) {
  return is_short(row) && row.source != row.destination && of<dma_h2d, dma_d2h, hip_copy>(row);
}
bool of_kernel(const Experiment& row) {
  const bool is_blit = !row.sdma || row.source == row.destination;
  return is_short(row) &&
         (row.operation > hip_pageable_copy || (is_blit && of<copy, hip_copy>(row)) ||
          of<blit_h2d, blit_d2h, blit_d2d>(row));
}
bool of_events(const Experiment& row) {
  return is_short(row) && uses_hip(row.operation) && row.timer == HipTimer::events;
}
bool of_queue(const Experiment& row) { return of_events(row) || of<blit_d2d>(row); }
bool of_submission(const Experiment& row) {
  return of<submit_only>(row) || row.timer == HipTimer::call;
}
bool of_staging(const Experiment& row) { return is_staged(row.operation); }
bool of_memcpy(const Experiment& row) {
  return is_between(row.operation, cpu_copy_to_pinned, cpu_stream_to_pinned) || of_staging(row);
}

}  // namespace evidence
}  // namespace

std::span<const Candidate> candidates() {
  using namespace evidence;
  static const std::vector<Candidate> all{
      {"host.clock_read_ns", 25, of<clock_read, cpu_copy_to_pinned>},
      {"host.call_ns", 25, of<call>},
      {"host.allocate_ns", 1000},
      {"host.pin_page_ns", 20},
      {"host.pin_ns", 1000},
      {"host.unpin_page_ns", 20},
      {"host.unpin_ns", 1000},
      {"host_link.utilisation"},
      {"xgmi.utilisation"},
      {"socket_link.utilisation"},
      {"sdma.ceiling_gb_per_s", 0, of_any, true},
      {"gpu.memory_efficiency"},
      {"host_link.peer_payload_bytes", 0, of_any, true},
      {"sdma.setup_ns", 2000, of_engine},
      {"host.submit_ns", 1000, of_submission},
      {"host.wake_spinning_ns", 200, of<wake_spinning>},
      {"host.wake_sleeping_ns", 1000},
      {"sdma.doorbell_ns", 2000, of_whole_dma},
      {"aql.launch_ns", 4000, of_kernel},
      {"aql.doorbell_ns", 4000, of_queue},
      {"aql.release_ns", 4000, of_kernel},
      {"host.uncached_copy_gb_per_s", 0, of_memcpy},
      {"host.cached_copy_gb_per_s", 0, of_memcpy},
      {"host.shared_cache_copy_gb_per_s", 0, of_memcpy},
      {"host.first_cache_copy_gb_per_s", 0, of_memcpy},
      {"host.streaming_copy_gb_per_s", 0, of_memcpy},
      {"host.read_share", 0.5, of_memcpy},
      {"host.device_penalty", 0.5, of_memcpy},
      {"host.snoop_ns_per_kib", 40, of_staging},
      {"host.wait_ns", 3000, of_staging},
      {"host.bar_write_gb_per_s", 0, of<cpu_write_bar>, true},
      {"host.bar_read_outstanding_bytes"},
      {"host_link.latency_ns", 400, of<cpu_read_bar, dma_h2d_4_queued>},
      {"host_link.read_header_bytes", 40},
      {"host_link.request_bytes", 60},
      {"host_link.ack_bytes", 20, of<copy_both_ways, dma_both_ways>},
      {"xgmi.ack_bytes", 20, of<copy_both_ways>},
      {"xgmi.latency_ns", 250, of_engine},
      {"socket_link.request_bytes", 60},
      {"socket_link.read_header_bytes", 40},
      {"socket_link.latency_ns", 250, of_engine},
      {"sdma.packet_ns", 200, of<wake_spinning>},
      {"gpu.memory_latency_ns", 400, of<wake_spinning>},
      {"host.memory_latency_ns", 400, of<dma_h2d_4_queued>}};
  return all;
}

}  // namespace copysim::accuracy
