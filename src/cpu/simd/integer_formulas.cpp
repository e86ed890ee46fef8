// The formulas, for integers and bools.
#include "cpu/simd/kernels.h"
#include "cpu/simd/lane.h"
#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/integer_formulas.cpp"
#include <hwy/foreach_target.h>
// What is included from here on is compiled for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::cpu::HWY_NAMESPACE {
namespace {

#include "cpu/simd/formulas.inc"
#include "cpu/simd/lane_loop.inc"

void fill(Kernels& table) {
  add_formulas<bool, LaneLoop>(table);
  add_formulas<uint8_t, LaneLoop>(table);
  add_formulas<int8_t, LaneLoop>(table);
  add_formulas<int16_t, LaneLoop>(table);
  add_formulas<int32_t, LaneLoop>(table);
  add_formulas<int64_t, LaneLoop>(table);
}

}  // namespace
}  // namespace wick::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WICK_EXPORT_KERNELS(add_integer_formulas)
#endif
