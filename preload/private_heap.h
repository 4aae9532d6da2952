#pragma once

#include <cstddef>

/// The simulator's own memory. Where the program's buffers lie shows in a trace, so its heap must
/// not depend on what the simulator allocates, which varies with the options and even with wall
/// time. It works before any constructor has run, and from any thread.
namespace copysim::preload::private_heap {

/// A block is aligned to 16 bytes, and to any power of two up to a page that divides `size`.
/// Null if there is no room.
void* allocate(std::size_t size);
void release(void* block);

/// Between these two, the calling thread keeps a few small blocks at hand, which need no lock.
void begin_caching();
void end_caching();

[[nodiscard]] bool owns(const void* pointer);
[[nodiscard]] std::size_t size_of(const void* block);

}  // namespace copysim::preload::private_heap
