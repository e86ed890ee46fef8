#include "cpu/blas.h"

#include <cblas.h>
#include <dnnl.h>

#include <climits>
#include <dnnl.hpp>

#include "core/shape.h"
#include "core/threads.h"

namespace wick::cpu {
namespace {

/// A matrix as BLAS describes it.
struct Layout {
  bool transposed;
  int leading;
  char letter() const { return transposed ? 'T' : 'N'; }
  CBLAS_TRANSPOSE flag() const { return transposed ? CblasTrans : CblasNoTrans; }
};

template <class T>
optional<Layout> layout_of(Matrix<T> matrix, int64_t rows, int64_t columns) {
  for (const bool transposed : {false, true}) {
    const int64_t leading = rows == 1 ? columns : matrix.row_stride;
    if ((matrix.column_stride == 1 || columns == 1) && leading >= columns && std::max(leading, rows) <= INT_MAX) {
      return Layout{transposed, static_cast<int>(leading)};
    }
    matrix = matrix.transposed();
    std::swap(rows, columns);
  }
  return nullopt;
}

}  // namespace

template <class T>
bool library_product(const Product<T>& p, bool accumulate) {
  const optional<Layout> a = layout_of(p.a, p.m, p.k), b = layout_of(p.b, p.k, p.n), out = layout_of(p.out, p.m, p.n);
  if (!a || !b || !out) return false;
  share_thread_count();
  const T one = 1, beta = accumulate ? 1 : 0;
  const auto m = static_cast<int>(p.m), n = static_cast<int>(p.n), k = static_cast<int>(p.k);
  if constexpr (std::is_same_v<T, float>) {
    const dnnl_status_t status = dnnl_sgemm(a->letter(), b->letter(), m, n, k, one, p.a.data, a->leading, p.b.data,
                                            b->leading, beta, p.out.data, out->leading);
    WICK_CHECK(status == dnnl_success, "matmul: oneDNN failed with status ", int{status});
  } else if constexpr (std::is_same_v<T, double>) {
    cblas_dgemm(CblasRowMajor, a->flag(), b->flag(), m, n, k, one, p.a.data, a->leading, p.b.data, b->leading, beta,
                p.out.data, out->leading);
  } else {
    (sizeof(T) == 8 ? cblas_cgemm : cblas_zgemm)(CblasRowMajor, a->flag(), b->flag(), m, n, k, &one, p.a.data,
                                                 a->leading, p.b.data, b->leading, &beta, p.out.data, out->leading);
  }
  return true;
}

template bool library_product(const Product<float>&, bool);
template bool library_product(const Product<double>&, bool);
template bool library_product(const Product<complex<float>>&, bool);
template bool library_product(const Product<complex<double>>&, bool);

bool has_bfloat16_products() {
  constexpr auto kNeeded = static_cast<unsigned>(dnnl_cpu_isa_avx512_core_bf16);
  return (static_cast<unsigned>(dnnl_get_effective_cpu_isa()) & kNeeded) == kNeeded;
}

bool bfloat16_product(const kernel::View& out, const kernel::View& a, const kernel::View& b, bool accumulate) {
  using dnnl::memory;
  if (a.rank != out.rank || b.rank != out.rank || out.rank > DNNL_MAX_NDIMS) return false;
  for (const kernel::View* view : {&a, &b}) {
    if (overlaps_itself(view->shape(), IntArrayRef(view->strides, view->rank))) return false;
  }
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const auto describe = [](const kernel::View& view) {
    return memory::desc(view.shape().vec(), memory::data_type::bf16, IntArrayRef(view.strides, view.rank).vec(), true);
  };
  const memory::desc left = describe(a), right = describe(b), result = describe(out);
  if (!left || !right || !result) return false;
  dnnl::post_ops then;
  if (accumulate) then.append_sum();
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(then);
  share_thread_count();
  // oneDNN keeps a bounded cache of the primitives that it has made.
  const dnnl::matmul::primitive_desc plan(engine, left, right, result, attributes, true);
  if (!plan || std::string_view(plan.impl_info_str()).starts_with("ref")) return false;
  dnnl::stream stream(engine);
  dnnl::matmul(plan).execute(stream, {{DNNL_ARG_SRC, memory(left, engine, a.data)},
                                      {DNNL_ARG_WEIGHTS, memory(right, engine, b.data)},
                                      {DNNL_ARG_DST, memory(result, engine, out.data)}});
  stream.wait();
  return true;
}

}  // namespace wick::cpu
