#include "model/replay/rings.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "common/input_error.h"
#include "model/amd/sdma_packets.h"

namespace copysim::replay {
namespace {

namespace aql = model::aql;
namespace sdma = model::sdma;
using sdma::SplitAddress;
using sdma::Word;
using traces::Trait;

// Both hold more than a runtime's, so they fill only where the recorded ones did not.
constexpr std::uint64_t sdma_ring_bytes = 4 << 20;
constexpr std::uint32_t queue_slots = 1 << 17;

constexpr std::uint64_t read_pointer_offset = sdma_ring_bytes + 1024;
constexpr std::uint64_t mailbox_offset = read_pointer_offset + 8;

constexpr Bytes largest_packet = 512_MiB;

bool has_trait(const traces::Operation& operation, Trait trait) {
  return std::ranges::count(operation.traits, trait) != 0;
}

Address value_of(Address signal) { return signal + offsetof(aql::Signal, value); }

}  // namespace

SdmaFeed::SdmaFeed(model::Platform& platform, Memory& memory, NodeId gpu, std::uint32_t engine)
    : m_platform(platform),
      m_gpu(gpu),
      m_engine(engine),
      m_base(memory.allocate(Bytes{sdma_ring_bytes} + page_size)) {
  platform.attach_sdma_ring(gpu, engine,
                            {m_base, Bytes{sdma_ring_bytes}, m_base + read_pointer_offset});
}

std::uint64_t SdmaFeed::read_pointer() const {
  return *pointer_to<std::uint64_t>(m_base + read_pointer_offset);
}

bool SdmaFeed::has_room() const { return m_write - read_pointer() < sdma_ring_bytes / 2; }

void SdmaFeed::put(const auto& packet) {
  if (m_write + sizeof packet - read_pointer() > sdma_ring_bytes) {
    throw InputError("a copy in the trace is more than an SDMA ring holds");
  }
  // The engine reads a packet in one piece, so one that wraps runs on past the ring's end.
  const std::uint64_t offset = m_write % sdma_ring_bytes;
  std::memcpy(pointer_to(m_base + offset), &packet, sizeof packet);
  m_write += sizeof packet;
}

void SdmaFeed::put_rows(const Order& order) {
  using Packet = sdma::RectangleCopy;
  constexpr std::uint64_t most_rows = 1U << Packet::extent_bits;
  const std::uint64_t rows = *order.operation.rows;
  const std::uint64_t width = std::max<std::uint64_t>(order.operation.bytes.count() / rows, 1);
  const int element_bits = std::max(std::countr_zero(width | 16U),
                                    static_cast<int>(std::bit_width((width - 1) / most_rows)));

  for (std::uint64_t row = 0; row < rows; row += most_rows) {
    const auto side = [&](Address start, const traces::Traffic& traffic) {
      const std::uint64_t gaps = std::max(traffic.span.count(), width) - width;
      const std::uint64_t pitch =
          std::clamp<std::uint64_t>(gaps / (rows - 1) >> element_bits, 1, 1U << Packet::pitch_bits);
      return Packet::Side{.base = SplitAddress::of(start + (row * pitch << element_bits)),
                          .z_and_pitch = static_cast<Word>(pitch - 1) << Packet::pitch_shift};
    };
    put(Packet{.header = Packet{}.header | Word(element_bits) << Packet::element_shift,
               .source = side(order.source, order.operation.traffic.front()),
               .destination = side(order.destination, order.operation.traffic.back()),
               .width_and_height = static_cast<Word>(((width >> element_bits) - 1) |
                                                     (std::min(rows - row, most_rows) - 1) << 16)});
  }
}

void SdmaFeed::submit(const Order& order) {
  const traces::Operation& operation = order.operation;
  for (const Address signal : order.dependencies) {
    put(sdma::Poll{.address = SplitAddress::of(value_of(signal) + sizeof(Word))});
    put(sdma::Poll{.address = SplitAddress::of(value_of(signal))});
  }
  const bool is_rectangle = operation.rows.value_or(0) > 1;
  if (is_rectangle) put_rows(order);
  for (Bytes done; !is_rectangle && done < operation.bytes; done += largest_packet) {
    const auto last =
        static_cast<Word>(std::min(largest_packet, operation.bytes - done).count() - 1);
    const auto to = SplitAddress::of(order.destination + done.count());
    if (operation.work == traces::Work::fill) {
      put(sdma::Fill{.destination = to, .last_element = last});
    } else {
      put(sdma::LinearCopy{.last_byte = last,
                           .source = SplitAddress::of(order.source + done.count()),
                           .destination = to});
    }
  }
  put(sdma::Atomic{.address = SplitAddress::of(value_of(order.completion))});
  if (!has_trait(operation, Trait::no_interrupt)) {
    put(sdma::Fence{.address = SplitAddress::of(m_base + mailbox_offset)});
    put(sdma::Trap{});
  }
  m_platform.ring_sdma_doorbell(m_gpu, m_engine, m_write);
}

AqlFeed::AqlFeed(model::Platform& platform, Memory& memory, NodeId gpu)
    : m_platform(platform),
      m_gpu(gpu),
      m_descriptor(pointer_to<aql::QueueDescriptor>(
          memory.allocate(page_size + Bytes{sizeof(aql::Packet)} * queue_slots))) {
  m_descriptor->ring = address_of(m_descriptor) + page_size.count();
  m_descriptor->size = queue_slots;
  m_queue = platform.attach_queue(gpu, address_of(m_descriptor));
}

bool AqlFeed::has_room() const { return m_write - m_descriptor->read_index < queue_slots; }

void AqlFeed::submit(const Order& order) {
  const traces::Operation& operation = order.operation;
  aql::Packet packet;
  if (operation.work == traces::Work::barrier) {
    aql::Barrier barrier;
    std::ranges::copy(order.dependencies, barrier.signals.begin());
    packet = std::bit_cast<aql::Packet>(barrier);
    packet.header.type = aql::Type::barrier_and;
  } else {
    packet = std::bit_cast<aql::Packet>(
        aql::Dispatch{.header = {aql::Type::dispatch}, .descriptor = traces::number(operation.id)});
  }
  constexpr std::uint8_t barrier_bit = 1;
  constexpr std::uint8_t system_release = 2 << 3;
  if (!has_trait(operation, Trait::no_barrier_bit)) packet.header.flags |= barrier_bit;
  if (!has_trait(operation, Trait::no_release_fence)) packet.header.flags |= system_release;
  if (operation.signal != traces::SignalId::none) packet.completion = order.completion;

  pointer_to<aql::Packet>(m_descriptor->ring)[m_write % queue_slots] = packet;
  m_platform.ring_queue_doorbell(m_gpu, m_queue, m_write++);
}

}  // namespace copysim::replay
