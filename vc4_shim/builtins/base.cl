// VC4CL's intrinsics, and the built-ins that libclc leaves to each device.
// The compiler turns calls of the __copysim functions into calls of the model.

#include "item_values.h"

// NOLINTBEGIN(*-macro-parentheses,*-unused-parameters,*-reserved-identifier,*-identifier-naming)
// Macros take types, OpenCL fixes the parameters, and these names must be none of a program's.

__attribute__((const)) uint __copysim_item(uint value);
void __copysim_barrier(void);
void __copysim_lock(void);
void __copysim_unlock(void);
#define DECLARE_COPIES(to, from, way)                                                         \
  void __copysim_copy_##way(to void*, const from void*, uint count, uint size, uint lanes);   \
  void __copysim_copy_2d_##way(to void*, const from void*, uint count, uint size, uint lanes, \
                               uint to_stride, uint from_stride);
DECLARE_COPIES(__local, __global, in)
DECLARE_COPIES(__global, __local, out)

static uint item_value(uint first, uint dimension, uint beyond) {
  return dimension < 3 ? __copysim_item(first + dimension) : beyond;
}

uchar vc4cl_work_dimensions(void) { return __copysim_item(item_dimensions); }
uchar vc4cl_local_size(uint d) { return item_value(item_local_size, d, 1); }
uchar vc4cl_local_id(uint d) { return item_value(item_local_id, d, 0); }
uint vc4cl_num_groups(uint d) { return item_value(item_group_count, d, 1); }
uint vc4cl_group_id(uint d) { return item_value(item_group_id, d, 0); }
uint vc4cl_global_offset(uint d) { return item_value(item_global_offset, d, 0); }
uint vc4cl_global_size(uint d) { return item_value(item_global_size, d, 1); }
uint vc4cl_global_id(uint d) { return item_value(item_global_id, d, 0); }
uchar vc4cl_local_linear_id(void) {
  return vc4cl_local_id(0) +
         vc4cl_local_size(0) * (vc4cl_local_id(1) + vc4cl_local_size(1) * vc4cl_local_id(2));
}

void vc4cl_mutex_lock(void) { __copysim_lock(); }
void vc4cl_mutex_unlock(void) { __copysim_unlock(); }
event_t vc4cl_set_event(event_t event) { return event; }

#define COPIES(type, lanes, to, from, way)                                                        \
  COPYSIM_BUILTIN int vc4cl_dma_copy(to type* destination, const from type* source, size_t n) {   \
    __copysim_copy_##way(destination, source, n, sizeof(type), lanes);                            \
    return 0;                                                                                     \
  }                                                                                               \
  COPYSIM_BUILTIN void copysim_dma_copy_2d(to type* destination, const from type* source,         \
                                           size_t n, size_t to_stride, size_t from_stride) {      \
    __copysim_copy_2d_##way(destination, source, n, sizeof(type), lanes, to_stride, from_stride); \
  }
#define INTRINSICS(type, lanes)               \
  COPIES(type, lanes, __local, __global, in)  \
  COPIES(type, lanes, __global, __local, out) \
  COPYSIM_BUILTIN void vc4cl_prefetch(const __global type* source, size_t n) {}
COPYSIM_EACH_TYPE(INTRINSICS)

COPYSIM_BUILTIN uint get_work_dim(void) { return vc4cl_work_dimensions(); }
COPYSIM_BUILTIN size_t get_local_size(uint d) { return item_value(item_local_size, d, 1); }
COPYSIM_BUILTIN size_t get_local_id(uint d) { return item_value(item_local_id, d, 0); }
COPYSIM_BUILTIN size_t get_num_groups(uint d) { return vc4cl_num_groups(d); }
COPYSIM_BUILTIN size_t get_group_id(uint d) { return vc4cl_group_id(d); }
COPYSIM_BUILTIN size_t get_global_offset(uint d) { return vc4cl_global_offset(d); }
COPYSIM_BUILTIN size_t get_global_size(uint d) { return vc4cl_global_size(d); }
COPYSIM_BUILTIN size_t get_global_id(uint d) { return vc4cl_global_id(d); }

COPYSIM_BUILTIN void barrier(cl_mem_fence_flags flags) { __copysim_barrier(); }

// Every access is over before the next begins, so a fence only has to restrain the optimiser.
COPYSIM_BUILTIN void mem_fence(cl_mem_fence_flags flags) { __sync_synchronize(); }
COPYSIM_BUILTIN void read_mem_fence(cl_mem_fence_flags flags) { __sync_synchronize(); }
COPYSIM_BUILTIN void write_mem_fence(cl_mem_fence_flags flags) { __sync_synchronize(); }

#define MAD_HI(type, lanes) \
  COPYSIM_BUILTIN type mad_hi(type a, type b, type c) { return mul_hi(a, b) + c; }
COPYSIM_EACH_WIDTH(MAD_HI, char)
COPYSIM_EACH_WIDTH(MAD_HI, uchar)
COPYSIM_EACH_WIDTH(MAD_HI, short)
COPYSIM_EACH_WIDTH(MAD_HI, ushort)
COPYSIM_EACH_WIDTH(MAD_HI, int)
COPYSIM_EACH_WIDTH(MAD_HI, uint)
COPYSIM_EACH_WIDTH(MAD_HI, long)
COPYSIM_EACH_WIDTH(MAD_HI, ulong)

// The device has one compute unit.
uint arm_get_core_id(void) { return 0; }

#define DOT_PRODUCTS(sum, bytes, shorts)                                      \
  COPYSIM_BUILTIN sum arm_dot(bytes a, bytes b) {                             \
    return (sum)a.x * b.x + (sum)a.y * b.y + (sum)a.z * b.z + (sum)a.w * b.w; \
  }                                                                           \
  COPYSIM_BUILTIN sum arm_dot_acc(bytes a, bytes b, sum start) {              \
    return (uint)start + arm_dot(a, b);                                       \
  }                                                                           \
  COPYSIM_BUILTIN sum arm_dot_acc(shorts a, shorts b, sum start) {            \
    return (uint)start + (uint)a.x * b.x + (uint)a.y * b.y;                   \
  }                                                                           \
  COPYSIM_BUILTIN sum arm_dot_acc_sat(bytes a, bytes b, sum start) {          \
    return add_sat(start, arm_dot(a, b));                                     \
  }
DOT_PRODUCTS(int, char4, short2)
DOT_PRODUCTS(uint, uchar4, ushort2)
// NOLINTEND(*-macro-parentheses,*-unused-parameters,*-reserved-identifier,*-identifier-naming)
