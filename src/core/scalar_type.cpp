#include "wick/core/scalar_type.h"

#include <algorithm>
#include <atomic>

namespace wick {
namespace {

std::atomic<ScalarType> default_type = kFloat;

}  // namespace

ScalarType promoteTypes(ScalarType a, ScalarType b) {
  if (a == b) return a;
  if (a == ScalarType::Undefined || b == ScalarType::Undefined) return ScalarType::Undefined;
  if (a == kBool || b == kBool) return a == kBool ? b : a;
  if (isComplexType(a) || isComplexType(b)) return toComplexType(promoteTypes(toRealValueType(a), toRealValueType(b)));
  if (isFloatingType(a) != isFloatingType(b)) return isFloatingType(a) ? a : b;
  if (elementSize(a) != elementSize(b)) return elementSize(a) > elementSize(b) ? a : b;
  return isFloatingType(a) ? kFloat : kShort;  // float16 with bfloat16, or uint8 with int8
}

bool canCast(ScalarType from, ScalarType to) {
  if (isComplexType(from)) return isComplexType(to);
  if (isFloatingType(from)) return isDifferentiableType(to);
  return from == kBool || to != kBool;
}

const char* toString(ScalarType type) {
#define WICK_NAME(T, name) #name,
  static constexpr const char* kNames[] = {WICK_FOR_EACH_SCALAR_TYPE(WICK_NAME) "Undefined"};
  return kNames[static_cast<size_t>(type)];
}

std::string_view TypeMeta::name() const {
  static constexpr std::string_view kNames[] = {"unsigned char",
                                                "signed char",
                                                "short int",
                                                "int",
                                                "long int",
                                                "c10::Half",
                                                "float",
                                                "double",
                                                "c10::complex<float>",
                                                "c10::complex<double>",
                                                "bool",
                                                "c10::BFloat16",
                                                "nullptr (uninitialized)"};
  return kNames[static_cast<size_t>(type_)];
}

std::ostream& operator<<(std::ostream& out, ScalarType type) { return out << toString(type); }
std::ostream& operator<<(std::ostream& out, TypeMeta type) { return out << type.name(); }

TypeMeta get_default_dtype() { return default_type.load(std::memory_order_relaxed); }

void set_default_dtype(TypeMeta type) {
  WICK_CHECK_TYPE(isFloatingType(type), "set_default_dtype: ", type.toScalarType(), " is not a floating type");
  default_type = type;
}

}  // namespace wick
