#include "hsa_shim/runtime/sdma_queue.h"

#include <algorithm>
#include <bit>

namespace copysim::hsa {
namespace {

namespace sdma = model::sdma;
using sdma::SplitAddress;

constexpr Bytes ring_size = 1_MiB;

template <class Packet>
void append(std::vector<sdma::Word>& words, const Packet& packet) {
  const auto raw =
      std::bit_cast<std::array<sdma::Word, sizeof packet / sizeof(sdma::Word)>>(packet);
  words.insert(words.end(), raw.begin(), raw.end());
}

sdma::Timestamp stamp(const std::uint64_t& field) {
  return {.address = SplitAddress::of(address_of(&field))};
}

}  // namespace

SdmaQueue::SdmaQueue(preload::Session& session, NodeId gpu, std::uint32_t engine)
    : m_session(session),
      m_gpu(gpu),
      m_engine(engine),
      m_memory(session.platform().memory, ring_size + page_size) {
  const Address base = m_memory.address();
  session.platform().attach_sdma_ring(gpu, engine, {base, ring_size, base + ring_size.count()});
}

std::uint64_t SdmaQueue::read_pointer() const { return *m_memory.as<std::uint64_t>(ring_size); }

void SdmaQueue::copy(const LinearCopy& copy, const Ordering& ordering) {
  constexpr Bytes largest = sdma::LinearCopy::largest;
  require(
      divide_up(copy.size.count(), largest.count()) < ring_size.count() / sizeof(sdma::LinearCopy),
      HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  Words words = preamble(ordering);
  for (Bytes done; done < copy.size; done += largest) {
    append(words, sdma::LinearCopy{
                      .last_byte =
                          static_cast<sdma::Word>(std::min(largest, copy.size - done).count() - 1),
                      .source = SplitAddress::of(copy.source + done.count()),
                      .destination = SplitAddress::of(copy.destination + done.count())});
  }
  submit(std::move(words), ordering);
}

void SdmaQueue::copy(std::span<const sdma::RectangleCopy> tiles, const Ordering& ordering) {
  Words words = preamble(ordering);
  for (const sdma::RectangleCopy& tile : tiles) append(words, tile);
  submit(std::move(words), ordering);
}

SdmaQueue::Words SdmaQueue::preamble(const Ordering& ordering) {
  Words words;
  words.reserve(64);
  for (const SharedSignal& dependency : ordering.dependencies) {
    const Address low_word = dependency->value_address();
    append(words, sdma::Poll{.address = SplitAddress::of(low_word + sizeof(sdma::Word))});
    append(words, sdma::Poll{.address = SplitAddress::of(low_word)});
  }
  if (ordering.timed) append(words, stamp(ordering.completion->layout->start_ts));
  append(words, sdma::host_data_path_flush);
  return words;
}

void SdmaQueue::submit(Words words, const Ordering& ordering) {
  const Signal& signal = *ordering.completion;
  if (ordering.timed) append(words, stamp(signal.layout->end_ts));
  append(words, sdma::Atomic{.address = SplitAddress::of(signal.value_address()),
                             .operand = SplitAddress::of(~std::uint64_t{0})});
  if (signal.interrupts()) {
    append(words, sdma::Fence{.address = SplitAddress::of(signal.layout->event_mailbox_ptr),
                              .value = signal.layout->event_id});
    append(words, sdma::Trap{.event = signal.layout->event_id});
  }
  const std::span<const std::byte> bytes = std::as_bytes(std::span{words});
  const std::uint64_t size = ring_size.count();
  require(bytes.size() < size, HSA_STATUS_ERROR_OUT_OF_RESOURCES);

  preload::Scheduler& scheduler = m_session.scheduler();
  scheduler.spend(m_session.platform().machine.host.submit);
  // A submission never straddles the ring's end, so no-ops may have to fill the rest first.
  for (bool written = false; !written;) {
    const std::uint64_t offset = m_write % size;
    const std::uint64_t length = std::min<std::uint64_t>(bytes.size(), size - offset);
    const auto has_room = [&] { return m_write + length - read_pointer() <= size; };
    if (!has_room()) {
      scheduler.wait({.is_over = has_room, .describe = [] { return "room in an SDMA ring"; }});
      continue;
    }
    written = length == bytes.size();
    std::byte* place = m_memory.as<std::byte>(Bytes{offset});
    if (written) {
      std::ranges::copy(bytes, place);
    } else {
      std::fill_n(place, length, std::byte{});
    }
    m_write += length;
    m_session.platform().ring_sdma_doorbell(m_gpu, m_engine, m_write);
  }
}

}  // namespace copysim::hsa
