// A vector of floats or doubles that formulas can treat as one number. Included once for each target.
#if defined(WICK_CPU_SIMD_VEC_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_CPU_SIMD_VEC_INL_H
#undef WICK_CPU_SIMD_VEC_INL_H
#else
#define WICK_CPU_SIMD_VEC_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// GCC does not give friends and lambdas the target of the code around them.
#define WICK_INLINE HWY_ATTR HWY_INLINE

template <class T>
struct Mask {
  hn::Mask<hn::ScalableTag<T>> raw;
  WICK_INLINE bool all() const { return hn::AllTrue(hn::ScalableTag<T>(), raw); }
  friend WICK_INLINE Mask operator&&(Mask a, Mask b) { return {hn::And(a.raw, b.raw)}; }
  friend WICK_INLINE Mask operator||(Mask a, Mask b) { return {hn::Or(a.raw, b.raw)}; }
  friend WICK_INLINE Mask operator!=(Mask a, Mask b) { return {hn::Xor(a.raw, b.raw)}; }
  WICK_INLINE Mask operator!() const { return {hn::Not(raw)}; }
};

template <class T>
struct Vec {
  using Tag = hn::ScalableTag<T>;
  using Raw = hn::Vec<Tag>;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());
  Raw raw;

  Vec() = default;
  WICK_INLINE Vec(Raw lanes) : raw(lanes) {}
  WICK_INLINE Vec(double value) : raw(hn::Set(Tag(), static_cast<T>(value))) {}
  /// 1 or 0.
  WICK_INLINE explicit Vec(Mask<T> mask) : raw(hn::IfThenElseZero(mask.raw, hn::Set(Tag(), 1))) {}

  static WICK_INLINE Vec splat(T value) { return hn::Set(Tag(), value); }
  static WICK_INLINE Vec load(const T* from) { return hn::LoadU(Tag(), from); }
  WICK_INLINE void store(T* to) const { hn::StoreU(raw, Tag(), to); }
  /// The first `count` lanes. The rest hold `filler`.
  static HWY_NOINLINE HWY_ATTR Raw load_first(const T* from, size_t count, T filler = 1) {
    return hn::LoadNOr(hn::Set(Tag(), filler), Tag(), from, count);
  }
  WICK_INLINE void store_first(T* to, size_t count) const {
    T lanes[kLanes];
    store(lanes);
    copy_first(to, lanes, count);
  }
  WICK_INLINE T first() const { return hn::GetLane(raw); }
  WICK_INLINE T sum() const { return hn::ReduceSum(Tag(), raw); }

  WICK_INLINE Vec operator-() const { return hn::Neg(raw); }
  friend WICK_INLINE Vec operator+(Vec a, Vec b) { return hn::Add(a.raw, b.raw); }
  friend WICK_INLINE Vec operator-(Vec a, Vec b) { return hn::Sub(a.raw, b.raw); }
  friend WICK_INLINE Vec operator*(Vec a, Vec b) { return hn::Mul(a.raw, b.raw); }
  friend WICK_INLINE Vec operator/(Vec a, Vec b) { return hn::Div(a.raw, b.raw); }
  friend WICK_INLINE Mask<T> operator==(Vec a, Vec b) { return {hn::Eq(a.raw, b.raw)}; }
  friend WICK_INLINE Mask<T> operator!=(Vec a, Vec b) { return !(a == b); }
  friend WICK_INLINE Mask<T> operator<(Vec a, Vec b) { return {hn::Lt(a.raw, b.raw)}; }
  friend WICK_INLINE Mask<T> operator<=(Vec a, Vec b) { return {hn::Le(a.raw, b.raw)}; }
  friend WICK_INLINE Mask<T> operator>(Vec a, Vec b) { return b < a; }
  friend WICK_INLINE Mask<T> operator>=(Vec a, Vec b) { return b <= a; }

  friend WICK_INLINE Vec select(Mask<T> mask, Vec yes, Vec no) { return hn::IfThenElse(mask.raw, yes.raw, no.raw); }
  friend WICK_INLINE Vec fma(Vec a, Vec b, Vec c) { return hn::MulAdd(a.raw, b.raw, c.raw); }
  friend WICK_INLINE Vec abs(Vec a) { return hn::Abs(a.raw); }
  friend WICK_INLINE Vec sqrt(Vec a) { return hn::Sqrt(a.raw); }
  friend WICK_INLINE Vec copysign(Vec a, Vec b) { return hn::CopySign(a.raw, b.raw); }
  // SSE2's emulation loses the sign of a zero result.
  friend WICK_INLINE Vec floor(Vec a) { return copysign(hn::Floor(a.raw), a); }
  friend WICK_INLINE Vec ceil(Vec a) { return copysign(hn::Ceil(a.raw), a); }
  friend WICK_INLINE Vec trunc(Vec a) { return copysign(hn::Trunc(a.raw), a); }
  friend WICK_INLINE Vec round(Vec a) { return copysign(hn::Round(a.raw), a); }
  friend WICK_INLINE Mask<T> signbit(Vec a) { return copysign(1, a) < 0; }
  friend WICK_INLINE Mask<T> isinf(Vec a) { return {hn::IsInf(a.raw)}; }
  /// NaN if either is.
  friend WICK_INLINE Vec maximum(Vec a, Vec b) { return hn::Or(hn::Max(a.raw, b.raw), nan_bits(a, b)); }
  friend WICK_INLINE Vec minimum(Vec a, Vec b) { return hn::Or(hn::Min(a.raw, b.raw), nan_bits(a, b)); }

 private:
  // It takes no vector argument, since after a call that does GCC leaves out vzeroupper, which stalls later SSE code.
  static HWY_NOINLINE HWY_ATTR void copy_first(T* to, const T* lanes, size_t count) {
    hn::StoreN(load(lanes).raw, Tag(), to, count);
  }
  static WICK_INLINE Raw nan_bits(Vec a, Vec b) { return hn::VecFromMask(Tag(), hn::IsEitherNaN(a.raw, b.raw)); }
};

/// Horner's rule, with the constant term first.
template <class T, class... Rest>
WICK_INLINE Vec<T> polynomial(Vec<T> x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return fma(polynomial(x, rest...), x, first);
  }
}

}  // namespace wick::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
