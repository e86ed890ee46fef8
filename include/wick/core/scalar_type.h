#pragma once

#include <complex>
#include <cstdint>
#include <string_view>

#include "wick/core/error.h"
#include "wick/core/half.h"

namespace wick {

using std::complex;

#define WICK_FOR_EACH_SCALAR_TYPE(X)       \
  X(uint8_t, Byte)                         \
  X(int8_t, Char)                          \
  X(int16_t, Short)                        \
  X(int32_t, Int)                          \
  X(int64_t, Long)                         \
  X(::wick::Half, Half)                    \
  X(float, Float)                          \
  X(double, Double)                        \
  X(::std::complex<float>, ComplexFloat)   \
  X(::std::complex<double>, ComplexDouble) \
  X(bool, Bool)                            \
  X(::wick::BFloat16, BFloat16)

enum class ScalarType : int8_t {
#define WICK_ENUMERATOR(T, name) name,
  WICK_FOR_EACH_SCALAR_TYPE(WICK_ENUMERATOR) Undefined
#undef WICK_ENUMERATOR
};
using Dtype = ScalarType;
inline constexpr int kScalarTypes = static_cast<int>(ScalarType::Undefined);

/// `CppTypeToScalarType<float>::value` is `kFloat`, and `CppType<kFloat>` is `float`.
template <class T>
struct CppTypeToScalarType;
template <ScalarType>
struct ScalarTypeToCppType;
#define WICK_DESCRIBE(T, name)                            \
  inline constexpr ScalarType k##name = ScalarType::name; \
  template <>                                             \
  struct CppTypeToScalarType<T> {                         \
    static constexpr ScalarType value = ScalarType::name; \
  };                                                      \
  template <>                                             \
  struct ScalarTypeToCppType<ScalarType::name> {          \
    using type = T;                                       \
  };
WICK_FOR_EACH_SCALAR_TYPE(WICK_DESCRIBE)
#undef WICK_DESCRIBE
template <ScalarType Type>
using CppType = typename ScalarTypeToCppType<Type>::type;
template <class T>
inline constexpr ScalarType scalar_type_of = CppTypeToScalarType<std::remove_const_t<T>>::value;

inline constexpr ScalarType kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong;
inline constexpr ScalarType kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble;
inline constexpr ScalarType kU8 = kByte, kI8 = kChar, kI16 = kShort, kI32 = kInt, kI64 = kLong;
inline constexpr ScalarType kF16 = kHalf, kF32 = kFloat, kF64 = kDouble;

namespace detail {
#define WICK_SIZE(T, name) sizeof(T),
inline constexpr uint8_t kElementSizes[] = {WICK_FOR_EACH_SCALAR_TYPE(WICK_SIZE) 0};
#undef WICK_SIZE
}  // namespace detail

constexpr size_t elementSize(ScalarType type) { return detail::kElementSizes[static_cast<size_t>(type)]; }
constexpr bool isReducedFloatingType(ScalarType type) { return type == kHalf || type == kBFloat16; }
constexpr bool isFloatingType(ScalarType type) {
  return type == kFloat || type == kDouble || isReducedFloatingType(type);
}
constexpr bool isComplexType(ScalarType type) { return type == kComplexFloat || type == kComplexDouble; }
constexpr bool isIntegralType(ScalarType type, bool include_bool) {
  return type <= kLong || (include_bool && type == kBool);
}
constexpr bool isSignedType(ScalarType type) { return type != kByte && type != kBool; }
/// Floating or complex: the types that can have a gradient.
constexpr bool isDifferentiableType(ScalarType type) { return isFloatingType(type) || isComplexType(type); }
constexpr ScalarType toRealValueType(ScalarType type) {
  return type == kComplexFloat ? kFloat : type == kComplexDouble ? kDouble : type;
}
constexpr ScalarType toComplexType(ScalarType type) {
  return toRealValueType(type) == kDouble ? kComplexDouble : kComplexFloat;
}
/// The type that arithmetic on `type` is done in.
constexpr ScalarType toOpMathType(ScalarType type) { return isReducedFloatingType(type) ? kFloat : type; }

/// The smallest type that holds both, by PyTorch's rules.
ScalarType promoteTypes(ScalarType a, ScalarType b);
/// Whether a result of type `from` may be written to an output of type `to`.
bool canCast(ScalarType from, ScalarType to);
const char* toString(ScalarType type);
std::ostream& operator<<(std::ostream& out, ScalarType type);

/// What `Tensor::dtype()` returns: a scalar type that prints as its C++ name.
class TypeMeta {
 public:
  constexpr TypeMeta(ScalarType type = ScalarType::Undefined) : type_(type) {}
  template <class T>
  static constexpr TypeMeta Make() {
    return scalar_type_of<T>;
  }
  constexpr operator ScalarType() const { return type_; }
  constexpr ScalarType toScalarType() const { return type_; }
  constexpr size_t itemsize() const { return elementSize(type_); }
  std::string_view name() const;

 private:
  ScalarType type_;
};
std::ostream& operator<<(std::ostream& out, TypeMeta type);
constexpr ScalarType typeMetaToScalarType(TypeMeta type) { return type; }
constexpr TypeMeta scalarTypeToTypeMeta(ScalarType type) { return type; }

/// The type of floating tensors that are made with none given. It starts as float32.
TypeMeta get_default_dtype();
void set_default_dtype(TypeMeta type);
inline ScalarType get_default_dtype_as_scalartype() { return get_default_dtype(); }

/// Calls `visit.operator()<T>()` with the C++ type of `type`.
template <class Visitor>
decltype(auto) visit_type(ScalarType type, const Visitor& visit) {
  switch (type) {
#define WICK_CASE(T, name) \
  case ScalarType::name:   \
    return visit.template operator()<T>();
    WICK_FOR_EACH_SCALAR_TYPE(WICK_CASE)
#undef WICK_CASE
    default:
      fail<TypeError>("the tensor is undefined, so it has no scalar type");
  }
}

}  // namespace wick
