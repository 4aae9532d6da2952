#include <gtest/gtest.h>

#include <numeric>
#include <sstream>

#include "model/amd/gfx9/assembly.h"
#include "model/amd/gfx9/wave.h"

// The expected values follow AMD's "Vega" and "MI200" instruction set manuals.
namespace copysim::model::gfx9 {
namespace {

/// Runs lines that end in semicolons, on a wave in which v0 holds the lane's number.
Wave after(const std::string& program) {
  Wave wave;
  wave.resize(8);
  wave.set_pair(exec_register, all_lanes);
  std::iota(wave.vectors[0].begin(), wave.vectors[0].end(), 0);
  std::istringstream lines(program);
  for (std::string line; std::getline(lines >> std::ws, line, ';');) {
    const Instruction instruction = parse_instruction(line).value();
    instruction.execute(wave, instruction);
  }
  return wave;
}

TEST(Gfx9, ScalarResultsAndScc) {
  struct Case {
    const char* program;
    u32 result;
    bool scc;
  };
  for (const auto& [program, result, scc] : std::initializer_list<Case>{
           {"s_add_u32 s0, -1, 2;", 1, true},
           {"s_add_i32 s0, -1, 2;", 1, false},
           {"s_add_i32 s0, 0x7fffffff, 1;", 0x80000000, true},
           {"s_sub_i32 s0, 0x80000000, 1;", 0x7fffffff, true},
           {"s_sub_u32 s0, 1, 2; s_subb_u32 s0, 5, 4;", 0, false},
           {"s_add_u32 s0, -1, 1; s_addc_u32 s0, -1, 0;", 0, true},
           {"s_min_u32 s0, -1, 3;", 3, false},
           {"s_min_i32 s0, -1, 3;", 0xffffffff, true},
           {"s_lshr_b32 s0, 16, 36;", 1, true},
           {"s_bfe_i32 s0, 0xf0, 0x40004;", 0xffffffff, true},
           {"s_movk_i32 s0, 0xff00; s_addk_i32 s0, 0x100;", 0, false},
           {"s_mov_b32 s0, 0xff00; s_cmpk_eq_u32 s0, 0xff00;", 0xff00, true},
           {"s_mov_b32 s0, 0xff00; s_cmpk_eq_i32 s0, 0xff00;", 0xff00, false},
           {"s_mov_b64 s[2:3], -1; s_cmp_lg_u64 s[2:3], 0xffffffff;", 0, true},
           {"s_cmp_eq_u32 1, 1; s_cselect_b64 s[0:1], 7, 9;", 7, true}}) {
    const Wave wave = after(program);
    EXPECT_EQ(wave.scalars[0], result) << program;
    EXPECT_EQ(wave.scc, scc) << program;
  }
}

TEST(Gfx9, VectorResultsInTheLastLane) {
  for (const auto& [program, result] : std::initializer_list<std::pair<const char*, u32>>{
           {"v_alignbit_b32 v1, 1, 0, 4;", 0x10000000},
           {"v_bfe_u32 v1, v0, 2, 3;", 7},
           {"v_mul_i32_i24_e32 v1, 0xffffff, v0;", 0xffffffc1},
           {"v_lshlrev_b64 v[0:1], 35, v[0:1];", 63 << 3},
           {"v_mad_u64_u32 v[0:1], vcc, v0, -1, 63;", 63},
           {"v_perm_b32 v1, 0x80223344, 0x55667788, 0xb0c0700;", 0xff008088},
           {"v_cvt_u32_f32_e32 v1, -2.0;", 0},
           {"v_cvt_i32_f32_e32 v1, 0x7f800000;", 0x7fffffff},
           {"v_add_f32_e64 v1, neg(1.0), -|0.5|;", 0xbfc00000},
           {"v_mul_f64 v[0:1], 0x40590000, 2.0;", 0x40690000},
           {"v_mov_b32_e32 v1, 1.0; v_fmac_f32_e32 v1, 2.0, v1;", 0x40400000},
           {"s_mov_b32 s3, 9; v_pk_mov_b32 v[0:1], s[2:3], s[2:3] op_sel:[0,1];", 9},
           {"v_mov_b32_e32 v1, 0x118000; v_add_u32_sdwa v1, sext(v1), v0 dst_sel:WORD_1 "
            "dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1 src1_sel:DWORD;",
            0xffbf8000}}) {
    EXPECT_EQ(after(program).vectors[1].back(), result) << program;
  }
}

TEST(Gfx9, CarriesAreMasksOfLanes) {
  const Wave wave = after(
      "v_add_co_u32_e32 v1, vcc, -60, v0; s_mov_b64 s[0:1], vcc; v_addc_co_u32_e32 v2, vcc, 5, v3, "
      "vcc;");
  EXPECT_EQ(wave.pair(0), 0xF000000000000000);
  EXPECT_EQ(wave.vectors[2][59], 5);
  EXPECT_EQ(wave.vectors[2][60], 6);
}

TEST(Gfx9, InactiveLanesAreLeftAlone) {
  const Wave wave = after(
      "v_cmp_lt_u32_e32 vcc, 9, v0; s_and_saveexec_b64 s[0:1], vcc; v_mov_b32_e32 v1, 7;"
      "v_readfirstlane_b32 s2, v0; v_cmp_gt_u32_e64 s[4:5], 12, v0; s_andn2_saveexec_b64 s[6:7], "
      "s[0:1];");
  EXPECT_EQ(wave.vectors[1][9], 0);
  EXPECT_EQ(wave.vectors[1][10], 7);
  EXPECT_EQ(wave.scalars[2], 10);
  EXPECT_EQ(wave.pair(4), 0b11 << 10);
  EXPECT_EQ(wave.exec(), 0x3FF);
}

TEST(Gfx9, WhatIsNotUnderstoodIsRefused) {
  for (const char* line :
       {"v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]", "image_get_resinfo v0, v0, s[0:7] dmask:0x1",
        "ds_add_u32 v0, v1 gds", "v_and_b32_e64 v0, v1, v2 clamp"}) {
    EXPECT_FALSE(parse_instruction(line)) << line;
  }
}

}  // namespace
}  // namespace copysim::model::gfx9
