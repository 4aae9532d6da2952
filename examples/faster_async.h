// Async copies for VC4CL that use only the intrinsics that VC4C has. There are two ways to use
// them.
//
// In the place of VC4CLStdLib's _async.h, or with copysim's --async-header: one work-item makes a
// plain copy, the work-items share a strided one, and copies through the VPM are whole.
//
// At the top of a kernel, which needs no change to VC4CL:
//
//   #define FASTER_ASYNC_IN_KERNEL
//   #include "faster_async.h"
//
// VC4C then sees the kernel's constants, so a constant count of 64 or more elements also moves 64
// bytes in each DMA.

#ifndef FASTER_ASYNC_H
#define FASTER_ASYNC_H

#define FASTER_EACH_WIDTH(apply, type)                                                        \
  apply(type, 1, int) apply(type##2, 2, int2) apply(type##3, 3, int3) apply(type##4, 4, int4) \
      apply(type##8, 8, int8) apply(type##16, 16, int16)
#define FASTER_EACH_TYPE(apply)    \
  FASTER_EACH_WIDTH(apply, char)   \
  FASTER_EACH_WIDTH(apply, uchar)  \
  FASTER_EACH_WIDTH(apply, short)  \
  FASTER_EACH_WIDTH(apply, ushort) \
  FASTER_EACH_WIDTH(apply, int)    \
  FASTER_EACH_WIDTH(apply, uint)   \
  FASTER_EACH_WIDTH(apply, float)

#ifdef FASTER_ASYNC_IN_KERNEL

#define async_work_group_copy faster_copy
#define async_work_group_strided_copy faster_strided_copy
#define FASTER_FUNCTION static inline __attribute__((overloadable, always_inline, nodebug))
#define FASTER_IS_CONSTANT(n) __builtin_constant_p(n)

// VC4C links its library after clang has run, so a kernel may not know the intrinsics.
#if !defined(VC4CL_INTRINSICS_H) && !defined(COPYSIM_BUILTIN)
void vc4cl_mutex_lock(void);
void vc4cl_mutex_unlock(void);
#define FASTER_DECLARE(type, lanes, result)                                                \
  __attribute__((overloadable)) result vc4cl_dma_copy(__local type*, const __global type*, \
                                                      size_t);                             \
  __attribute__((overloadable)) result vc4cl_dma_copy(__global type*, const __local type*, size_t);
FASTER_EACH_TYPE(FASTER_DECLARE)
#endif

#else

#include "_config.h"
#include "_overloads.h"

#define FASTER_FUNCTION INLINE OVERLOADABLE
#define FASTER_IS_CONSTANT(n) 0

FASTER_FUNCTION void wait_group_events(int count, event_t* events) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}
#define FASTER_PREFETCH(type, lanes, result) \
  FASTER_FUNCTION void prefetch(const __global type* from, size_t n) {}
FASTER_EACH_TYPE(FASTER_PREFETCH)

#endif

// The same number, but not a literal. VC4C refuses or miscompiles some literal counts of bytes and
// of 3-vectors.
#define FASTER_HIDDEN(n) ((n) + get_work_dim() / 4)

// The VPM cannot hold 64 elements of fewer than 16 lanes, so such a copy is from RAM to RAM, where
// a literal count makes VC4C move whole rows. Any other copy goes in parts of `most` elements.
#define FASTER_COPY(type, lanes, to_space, from_space, most)                                    \
  FASTER_FUNCTION event_t async_work_group_copy(to_space type* to, const from_space type* from, \
                                                size_t n, event_t event) {                      \
    if ((get_local_id(0) | get_local_id(1) | get_local_id(2)) != 0) return event;               \
    vc4cl_mutex_lock();                                                                         \
    if (FASTER_IS_CONSTANT(n) && n >= 64 && lanes != 3 && lanes != 16) {                        \
      const size_t whole = n - n % 64;                                                          \
      for (size_t k = 0; k != whole; k += 64) vc4cl_dma_copy(to + k, from + k, 64);             \
      if (whole != n) vc4cl_dma_copy(to + whole, from + whole, n - whole);                      \
    } else {                                                                                    \
      for (size_t k = 0; k < n; k += (most)) {                                                  \
        vc4cl_dma_copy(to + k, from + k, FASTER_HIDDEN(n - k < (most) ? n - k : (most)));       \
      }                                                                                         \
    }                                                                                           \
    vc4cl_mutex_unlock();                                                                       \
    return event;                                                                               \
  }

#define FASTER_STRIDED_COPY(type, to_space, from_space, to_stride, from_stride)                 \
  FASTER_FUNCTION event_t async_work_group_strided_copy(                                        \
      to_space type* to, const from_space type* from, size_t n, size_t stride, event_t event) { \
    const size_t row = get_local_size(0);                                                       \
    const size_t plane = row * get_local_size(1);                                               \
    const size_t first = get_local_id(0) + row * get_local_id(1) + plane * get_local_id(2);     \
    for (size_t k = first; k < n; k += plane * get_local_size(2)) {                             \
      to[k * (to_stride)] = from[k * (from_stride)];                                            \
    }                                                                                           \
    return event;                                                                               \
  }

// One DMA loads at most 16 elements into the VPM, and stores 3-vectors without their padding.
#define FASTER_COPIES(type, lanes, result)                        \
  FASTER_COPY(type, lanes, __local, __global, 16)                 \
  FASTER_COPY(type, lanes, __global, __local, lanes == 3 ? 1 : n) \
  FASTER_STRIDED_COPY(type, __local, __global, 1, stride)         \
  FASTER_STRIDED_COPY(type, __global, __local, stride, 1)
FASTER_EACH_TYPE(FASTER_COPIES)

#endif
