// Async copies as the hardware allows: one work-item, whole rows, and strides left to the engines.

#define STRIDED_COPY(to, from, n, to_stride, from_stride)           \
  if ((get_local_id(0) | get_local_id(1) | get_local_id(2)) == 0) { \
    vc4cl_mutex_lock();                                             \
    copysim_dma_copy_2d(to, from, n, to_stride, from_stride);       \
    vc4cl_mutex_unlock();                                           \
  }

#define COPY(to, from, n) STRIDED_COPY(to, from, n, 1, 1)

#include "async_functions.h"
