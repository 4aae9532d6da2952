#include "model/amd/submit/sdma_writer.h"

#include <cstring>

namespace copysim::model {
namespace {

sdma::SplitAddress field_of(Address signal, std::size_t offset) {
  return sdma::SplitAddress::of(signal + offset);
}

}  // namespace

SdmaWriter::Packets::Packets(const Signals& signals) : m_signals(signals) {
  m_words.reserve(64);
  for (const Address signal : signals.dependencies) {
    add(sdma::Poll{.address = field_of(signal, offsetof(aql::Signal, value) + sizeof(sdma::Word))});
    add(sdma::Poll{.address = field_of(signal, offsetof(aql::Signal, value))});
  }
  if (signals.wants_timestamps) {
    add(sdma::Timestamp{.address =
                            field_of(signals.completion, offsetof(aql::Signal, start_tick))});
  }
  add(sdma::host_data_path_flush);
}

void SdmaWriter::Packets::add_copy(Address destination, Address source, Bytes size) {
  constexpr Bytes largest = sdma::LinearCopy::largest;
  for (Bytes done; done < size; done += largest) {
    add(sdma::LinearCopy{
        .last_byte = static_cast<sdma::Word>(std::min(largest, size - done).count() - 1),
        .source = sdma::SplitAddress::of(source + done.count()),
        .destination = sdma::SplitAddress::of(destination + done.count())});
  }
}

std::span<const std::byte> SdmaWriter::Packets::finish() {
  const Address completion = m_signals.completion;
  if (m_signals.wants_timestamps) {
    add(sdma::Timestamp{.address = field_of(completion, offsetof(aql::Signal, end_tick))});
  }
  const auto decrement = [this](Address signal) {
    add(sdma::Atomic{.address = field_of(signal, offsetof(aql::Signal, value)),
                     .operand = sdma::SplitAddress::of(~std::uint64_t{0})});
  };
  for (const Address follower : m_signals.followers) {
    add(sdma::Poll{.address = field_of(follower, offsetof(aql::Signal, value)),
                   .reference = Signals::follower_start - 1});
    decrement(follower);
  }
  decrement(completion);
  if (const auto& signal = *pointer_to<aql::Signal>(completion); signal.mailbox != 0) {
    add(sdma::Fence{.address = sdma::SplitAddress::of(signal.mailbox), .value = signal.event});
    add(sdma::Trap{.event = signal.event});
  }
  return std::as_bytes(std::span{m_words});
}

SdmaWriter::SdmaWriter(Platform& platform, NodeId gpu, std::uint32_t engine, Address memory,
                       Bytes size, AwaitRoom await_room)
    : m_platform(platform),
      m_gpu(gpu),
      m_engine(engine),
      m_ring{memory, size, memory + size.count()},
      m_await_room(std::move(await_room)) {
  platform.attach_sdma_ring(gpu, engine, m_ring);
}

bool SdmaWriter::can_copy(Bytes size) const {
  return divide_up(size.count(), sdma::LinearCopy::largest.count()) <
         m_ring.size.count() / sizeof(sdma::LinearCopy);
}

void SdmaWriter::submit(std::span<const std::byte> packets, const events::Origin& origin) {
  const std::uint64_t size = m_ring.size.count();
  // A submission never straddles the ring's end, so no-ops may have to fill the rest first.
  for (bool is_written = false; !is_written;) {
    const std::uint64_t offset = m_written % size;
    const std::uint64_t length = std::min<std::uint64_t>(packets.size(), size - offset);
    const auto has_room = [&] { return m_written + length - read_pointer() <= size; };
    if (!has_room()) {
      m_await_room(has_room);
      continue;
    }
    is_written = length == packets.size();
    if (is_written) {
      std::memcpy(pointer_to(m_ring.base + offset), packets.data(), length);
    } else {
      std::memset(pointer_to(m_ring.base + offset), 0, length);
    }
    m_written += length;
    m_platform.ring_sdma_doorbell(m_gpu, m_engine, m_written, origin);
  }
}

void submit_gang(std::span<const EngineChoice::Share> shares, Address destination, Address source,
                 const SdmaWriter::Signals& signals,
                 const std::function<SdmaWriter&(std::uint32_t engine)>& writer_of,
                 const events::Origin& origin) {
  for (std::size_t index = 0; index < shares.size(); ++index) {
    const auto& [engine, offset, size] = shares[index];
    SdmaWriter::Packets packets(
        index == 0 ? signals
                   : SdmaWriter::Signals{signals.dependencies, signals.followers[index - 1]});
    packets.add_copy(destination + offset.count(), source + offset.count(), size);
    writer_of(engine).submit(packets.finish(), origin);
  }
}

}  // namespace copysim::model
