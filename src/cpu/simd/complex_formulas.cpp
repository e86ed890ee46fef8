// The formulas, for complex numbers. They are compiled for the baseline target alone.
#include "cpu/simd/kernels.h"
#include "cpu/simd/lane.h"

namespace wick::cpu {
namespace {

#include "cpu/simd/formulas.inc"
#include "cpu/simd/lane_loop.inc"

}  // namespace

void add_complex_formulas(Kernels& table) {
  add_formulas<complex<float>, LaneLoop>(table);
  add_formulas<complex<double>, LaneLoop>(table);
}

}  // namespace wick::cpu
