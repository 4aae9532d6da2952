#pragma once

#include <deque>
#include <optional>

#include "model/amd/box.h"
#include "model/amd/rings.h"
#include "model/amd/sdma_packets.h"
#include "model/memory/footprint.h"
#include "model/unit.h"

namespace copysim::model {

/// A DMA engine. It executes the packets of one ring, in order.
class SdmaEngine : public Unit {
 public:
  SdmaEngine(const sc_core::sc_module_name& name, Context& context, Fabric& fabric, NodeId gpu)
      : Unit(name, context, fabric, gpu) {}

  void attach(const SdmaRing& ring) { m_ring = ring; }
  /// Abandons whatever the ring had not finished. The pointers restart from zero.
  void detach();
  void ring_doorbell(std::uint64_t write_pointer, const events::Origin& origin);

 private:
  /// What one doorbell submitted.
  struct Batch {
    std::uint64_t end = 0;
    events::Submission submission;
  };

  /// The data packets from one completion to the next, which a trace shows as one operation.
  struct Job {
    events::Operation record;
    Footprint footprint;
    Touches* touches = nullptr;
  };

  void run();
  /// Returns whether the packet is already done with. If not, something will call `run`.
  bool execute(sdma::Word header);
  void copy_linear();
  void copy_rectangle();
  void copy(const Box& box, const Layout& source, const Layout& destination);
  void fill();
  bool poll();
  void fence();
  void atomic();

  Time open_job(events::Work work);
  void close_job(std::optional<Address> signal);
  View view(Address address, Bytes size, Access access);
  void land(const View& view, Access access, const Box& box, const Layout& layout);
  bool loses_completion(Address signal);
  void signal_written(Address address);

  template <class Packet>
  Packet peek();
  template <class Packet>
  Packet take();

  SdmaRing m_ring;
  std::uint64_t m_read = 0;
  std::deque<Batch> m_batches;  ///< Those whose doorbells have arrived.
  bool m_running = false;
  MemoryWatch::Ticket m_poll{};
  std::optional<Job> m_job;
  std::vector<events::Cause> m_causes;  ///< Of the next job.
};

}  // namespace copysim::model
