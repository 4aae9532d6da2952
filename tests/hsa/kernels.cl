#define ID(axis) \
  (__builtin_amdgcn_workgroup_id_##axis() * group_##axis + __builtin_amdgcn_workitem_id_##axis())

// Each item writes its own coordinates, a byte each.
__kernel void coordinates(__global uint* out, uint width, uint height, uint group_x, uint group_y,
                          uint group_z) {
  out[(ID(z) * height + ID(y)) * width + ID(x)] = ID(x) | ID(y) << 8 | ID(z) << 16;
}

__kernel void await_flag(volatile __global uint* flag, __global uint* out) {
  while (*flag == 0) {
  }
  *out = *flag + 1;
}

__kernel void sample_image_hardware(__global uint* out) {
  __asm__ volatile("image_get_resinfo v0, v0, s[0:7] dmask:0x1" ::: "v0");
  *out = 1;
}

__kernel void use_128_registers(void) { __asm__ volatile("v_mov_b32 v127, 0" ::: "v127"); }

__kernel void read_wall_clock(__global ulong* out) { *out = __builtin_amdgcn_s_memrealtime(); }
