#include "preload/hooks/private_heap.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include <array>
#include <bit>
#include <new>
#include <utility>

#include "common/address.h"
#include "preload/hooks/simulator.h"

namespace copysim::preload::private_heap {
namespace {

// Each size of block has a range of addresses to itself, so a block needs no header. The sizes go
// up in steps, and then double.
constexpr std::size_t size_step = 16;
constexpr std::size_t stepped_sizes = 32;
constexpr std::size_t last_stepped_size = size_step * stepped_sizes;
constexpr std::size_t range_size = (16_GiB).count();
/// A block this large gives its pages back when it is released.
constexpr std::size_t smallest_returned = (1_MiB).count();

constexpr std::size_t pool_for(std::size_t size) {
  if (size <= last_stepped_size) return size == 0 ? 0 : (size - 1) / size_step;
  return stepped_sizes - 1 + std::bit_width((size - 1) / last_stepped_size);
}

constexpr std::size_t block_size(std::size_t pool) {
  return pool < stepped_sizes ? (pool + 1) * size_step
                              : last_stepped_size << (pool + 1 - stepped_sizes);
}

/// One store changes it, so it is whole in the child of a fork whatever another thread was doing.
class FreeList {
 public:
  void push(void* block) { m_first = new (block) Link{m_first}; }
  /// Null if it is empty.
  void* pop() { return m_first == nullptr ? nullptr : std::exchange(m_first, m_first->next); }

 private:
  struct Link {
    Link* next;
  };

  Link* m_first = nullptr;
};

struct Pool {
  std::size_t used = 0;
  FreeList released;
};

struct ThreadCache {
  static constexpr std::uint8_t capacity = 16;

  std::array<FreeList, stepped_sizes> blocks;
  std::array<std::uint8_t, stepped_sizes> room{};
};

constinit thread_local ThreadCache cache;

constinit std::array<Pool, pool_for(range_size) + 1> pools;
constexpr std::size_t heap_size = pools.size() * range_size;
/// Until the addresses are reserved, these are ones that no program has.
constexpr Address nowhere = Address{1} << 63;
constinit std::atomic<Address> heap_start = nowhere;
constinit std::atomic_flag is_busy;

/// Counts as the simulator's code, so that no sample of the watchdog's allocates meanwhile.
class HeapLock {
 public:
  HeapLock() {
    ++simulator_depth;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    while (is_busy.test_and_set(std::memory_order_acquire)) sched_yield();
  }
  ~HeapLock() {
    is_busy.clear(std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    --simulator_depth;
  }
  HeapLock(const HeapLock&) = delete;
  HeapLock& operator=(const HeapLock&) = delete;
};

bool reserve_addresses() {
  void* start = mmap(nullptr, heap_size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return false;
  // Most pools use a few kilobytes, and a core dump has no use for the rest.
  madvise(start, heap_size, MADV_NOHUGEPAGE);
  madvise(start, heap_size, MADV_DONTDUMP);
  pthread_atfork(nullptr, nullptr, [] { is_busy.clear(); });
  heap_start = address_of(start);
  return true;
}

Address offset_of(const void* pointer) {
  return address_of(pointer) - heap_start.load(std::memory_order_relaxed);
}

/// The program's own code can be interrupted by the simulator's, so it must leave the cache alone.
bool may_use_cache(std::size_t index) { return index < stepped_sizes && simulator_depth != 0; }

[[gnu::noinline]] void* take_from_pool(std::size_t index) {
  Pool& pool = pools[index];
  const HeapLock lock;
  if (void* block = pool.released.pop()) return block;
  if (heap_start == nowhere && !reserve_addresses()) return nullptr;
  if (range_size - pool.used < block_size(index)) return nullptr;
  const Address block = heap_start + index * range_size + pool.used;
  pool.used += block_size(index);
  return pointer_to(block);
}

[[gnu::noinline]] void return_to_pool(std::size_t index, void* block) {
  if (block_size(index) >= smallest_returned) madvise(block, block_size(index), MADV_DONTNEED);
  const HeapLock lock;
  pools[index].released.push(block);
}

}  // namespace

void* allocate(std::size_t size) {
  if (size > range_size) return nullptr;
  const std::size_t index = pool_for(size);
  void* block = may_use_cache(index) ? cache.blocks[index].pop() : nullptr;
  if (block == nullptr) return take_from_pool(index);
  ++cache.room[index];
  return block;
}

void release(void* block) {
  const std::size_t index = offset_of(block) / range_size;
  if (!may_use_cache(index) || cache.room[index] == 0) return return_to_pool(index, block);
  --cache.room[index];
  cache.blocks[index].push(block);
}

void begin_caching() { cache.room.fill(ThreadCache::capacity); }

void end_caching() {
  cache.room = {};
  for (std::size_t index = 0; index < stepped_sizes; ++index) {
    while (void* block = cache.blocks[index].pop()) return_to_pool(index, block);
  }
}

bool owns(const void* pointer) { return offset_of(pointer) < heap_size; }

std::size_t size_of(const void* block) { return block_size(offset_of(block) / range_size); }

}  // namespace copysim::preload::private_heap
