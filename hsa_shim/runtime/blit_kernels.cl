// The runtime's own copy and fill kernels. Each runs in workgroups of one wave, and `items` is the
// size of the whole grid. The host splits the work into phases, and passes their element counts.

typedef uint4 Quad __attribute__((aligned(4)));

#define BLIT_KERNEL __kernel __attribute__((reqd_work_group_size(64, 1, 1)))

// Neighbouring items take neighbouring elements, so that a wave's access is one block.
#define FOR_EACH(index, count, step) \
  _Pragma("nounroll") for (ulong index = first_index(); (index) < (count); (index) += (step))

static ulong first_index(void) {
  return __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
}

// For buffers that are equally far from a word boundary.
BLIT_KERNEL void copy_aligned(__global uchar* restrict to, const __global uchar* restrict from,
                              ulong head, ulong quads, ulong words, ulong tail, ulong items) {
  FOR_EACH(i, head, items) to[i] = from[i];
  to += head;
  from += head;
  FOR_EACH(i, quads, items)((__global Quad*)to)[i] = ((const __global Quad*)from)[i];
  to += quads * sizeof(Quad);
  from += quads * sizeof(Quad);
  FOR_EACH(i, words, items)((__global uint*)to)[i] = ((const __global uint*)from)[i];
  to += words * sizeof(uint);
  from += words * sizeof(uint);
  FOR_EACH(i, tail, items) to[i] = from[i];
}

// `body` is a multiple of four times `items`. Four loads in flight hide some of their latency.
BLIT_KERNEL void copy_misaligned(__global uchar* restrict to, const __global uchar* restrict from,
                                 ulong body, ulong tail, ulong items) {
  FOR_EACH(i, body, 4 * items) {
    uchar bytes[4];
    for (uint k = 0; k < 4; ++k) bytes[k] = from[i + k * items];
    for (uint k = 0; k < 4; ++k) to[i + k * items] = bytes[k];
  }
  FOR_EACH(i, tail, items) to[body + i] = from[body + i];
}

BLIT_KERNEL void fill(__global uint* to, ulong value, ulong quads, ulong words, ulong items) {
  FOR_EACH(i, quads, items)((__global Quad*)to)[i] = (uint)value;
  FOR_EACH(i, words, items) to[4 * quads + i] = (uint)value;
}
