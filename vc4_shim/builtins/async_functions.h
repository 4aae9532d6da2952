// Spells out every async copy, given the bodies COPY(to, from, n) and STRIDED_COPY(to, from, n,
// to_stride, from_stride).

// NOLINTBEGIN(*-macro-parentheses,*-unused-parameters)
// Macros take types, and OpenCL fixes the parameters.

#define ONE_WAY(type, to_space, from_space, to_stride, from_stride)                             \
  COPYSIM_BUILTIN event_t async_work_group_copy(to_space type* to, const from_space type* from, \
                                                size_t n, event_t event) {                      \
    COPY(to, from, n);                                                                          \
    return event;                                                                               \
  }                                                                                             \
  COPYSIM_BUILTIN event_t async_work_group_strided_copy(                                        \
      to_space type* to, const from_space type* from, size_t n, size_t stride, event_t event) { \
    STRIDED_COPY(to, from, n, to_stride, from_stride);                                          \
    return event;                                                                               \
  }
#define ALL_WAYS(type, lanes)                 \
  ONE_WAY(type, __local, __global, 1, stride) \
  ONE_WAY(type, __global, __local, stride, 1) \
  COPYSIM_BUILTIN void prefetch(const __global type* from, size_t n) {}
COPYSIM_EACH_TYPE(ALL_WAYS)

// The copies have ended, but only for the work-items that made them.
COPYSIM_BUILTIN void wait_group_events(int count, __private event_t* events) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}
// NOLINTEND(*-macro-parentheses,*-unused-parameters)
