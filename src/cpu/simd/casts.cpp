// Conversions between every pair of scalar types.
#include "cpu/simd/kernels.h"
#include "cpu/simd/lane.h"
#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/casts.cpp"
#include <hwy/foreach_target.h>
// What is included from here on is compiled for each target.
#include "cpu/simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::cpu::HWY_NAMESPACE {
namespace {

template <class To, class From>
HWY_INLINE Stored<To> convert(Stored<From> x) {
  if constexpr (std::is_same_v<To, bool> || std::is_same_v<From, bool>) {
    return static_cast<Stored<To>>(x != Stored<From>());
  } else if constexpr (isComplexType(scalar_type_of<From>) && !isComplexType(scalar_type_of<To>)) {
    return convert<To, typename From::value_type>(x.real());
  } else if constexpr (std::is_floating_point_v<From> && sizeof(To) < 4) {
    return static_cast<To>(static_cast<int32_t>(x));  // so that values out of range wrap, in every lane alike
  } else {
    return static_cast<To>(x);
  }
}

template <class To, class From>
void cast_plain(void* destination, const void* source, size_t count) {
  constexpr size_t kWidth = 64 / std::min(sizeof(To), sizeof(From));
  auto* out = static_cast<Stored<To>*>(destination);
  const auto* in = static_cast<const Stored<From>*>(source);
  for (; count >= kWidth; count -= kWidth, out += kWidth, in += kWidth) {
#pragma GCC ivdep
    for (size_t i = 0; i < kWidth; ++i) out[i] = convert<To, From>(in[i]);
  }
  for (size_t i = 0; i < count; ++i) out[i] = convert<To, From>(in[i]);
}

using Floats = Vec<float>;
template <class T>
using Narrow = hn::Rebind<std::conditional_t<std::is_same_v<T, Half>, hwy::float16_t, hwy::bfloat16_t>, Floats::Tag>;
/// Highway's emulation of float16 has no infinities or NaN.
template <class T>
constexpr bool kHasVectorCast = HWY_TARGET != HWY_SSE2 || std::is_same_v<T, BFloat16>;

template <class T>
void widen(void* destination, const void* source, size_t count) {
  auto* out = static_cast<float*>(destination);
  const auto* in = static_cast<const T*>(source);
  size_t i = 0;
  for (; kHasVectorCast<T> && i + Floats::kLanes <= count; i += Floats::kLanes) {
    const auto narrow = hn::LoadU(Narrow<T>(), reinterpret_cast<const hn::TFromD<Narrow<T>>*>(in + i));
    Floats(hn::PromoteTo(Floats::Tag(), narrow)).store(out + i);
  }
  for (; i < count; ++i) out[i] = in[i];
}

template <class T>
void narrow(void* destination, const void* source, size_t count) {
  auto* out = static_cast<T*>(destination);
  const auto* in = static_cast<const float*>(source);
  size_t i = 0;
  for (; kHasVectorCast<T> && i + Floats::kLanes <= count; i += Floats::kLanes) {
    hn::StoreU(hn::DemoteTo(Narrow<T>(), Floats::load(in + i).raw), Narrow<T>(),
               reinterpret_cast<hn::TFromD<Narrow<T>>*>(out + i));
  }
  for (; i < count; ++i) out[i] = in[i];
}

template <size_t Size>
void copy_bytes(void* destination, const void* source, size_t count) {
  std::memcpy(destination, source, count * Size);
}

template <class To, class From>
constexpr CastLoop cast_loop();

template <class To, class From>
void cast_through_float(void* destination, const void* source, size_t count) {
  constexpr size_t kBlock = 512;
  float floats[kBlock];
  for (size_t i = 0; i < count; i += kBlock) {
    cast_loop<float, From>()(floats, static_cast<const From*>(source) + i, std::min(kBlock, count - i));
    cast_loop<To, float>()(static_cast<To*>(destination) + i, floats, std::min(kBlock, count - i));
  }
}

template <class To, class From>
constexpr CastLoop cast_loop() {
  constexpr bool kToHalf = isReducedFloatingType(scalar_type_of<To>),
                 kFromHalf = isReducedFloatingType(scalar_type_of<From>);
  if constexpr (std::is_same_v<To, From>) {
    return copy_bytes<sizeof(To)>;
  } else if constexpr (kToHalf && std::is_same_v<From, float>) {
    return narrow<To>;
  } else if constexpr (kFromHalf && std::is_same_v<To, float>) {
    return widen<From>;
  } else if constexpr (kToHalf || kFromHalf) {
    return cast_through_float<To, From>;
  } else {
    return cast_plain<To, From>;
  }
}

template <class To>
Kernels::ByType<CastLoop> casts_to() {
#define WICK_CAST_FROM(T, name) cast_loop<To, T>(),
  return {WICK_FOR_EACH_SCALAR_TYPE(WICK_CAST_FROM)};
}

void fill(Kernels& table) {
#define WICK_CASTS_TO(T, name) casts_to<T>(),
  table.casts = {WICK_FOR_EACH_SCALAR_TYPE(WICK_CASTS_TO)};
}

}  // namespace
}  // namespace wick::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WICK_EXPORT_KERNELS(add_casts)
#endif
