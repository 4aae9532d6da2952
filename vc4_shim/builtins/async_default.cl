// Async copies that cost what VC4CL's do, waste included.

// Each work-item at the start of a row copies the whole.
#define COPY(to, from, n)        \
  if (get_local_id(0) == 0) {    \
    vc4cl_mutex_lock();          \
    vc4cl_dma_copy(to, from, n); \
    vc4cl_mutex_unlock();        \
  }

// So does every work-item here, an element at a time.
#define STRIDED_COPY(to, from, n, to_stride, from_stride) \
  for (size_t k = 0; k != (n); ++k) (to)[k * (to_stride)] = (from)[k * (from_stride)]

#include "async_functions.h"
