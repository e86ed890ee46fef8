// Large products, which libraries do best. They run their own threads, from wick's pool.
#pragma once

#include "cpu/simd/kernels.h"

namespace wick::cpu {

/// `out = a b`, or with `accumulate` `out += a b`; the addend is not looked at. Returns false, having done nothing, if
/// the library cannot take these strides or sizes. For float, double and the complex types.
template <class T>
bool library_product(const Product<T>& product, bool accumulate);

/// The same for batches of bfloat16, if the CPU has instructions for it.
bool bfloat16_product(const kernel::View& out, const kernel::View& a, const kernel::View& b, bool accumulate);
bool has_bfloat16_products();

}  // namespace wick::cpu
