// Compiles the formulas where it is included. `add_formulas<T, Loop>` enters `Loop<Formula, T>::run` for each formula
// that computes in T.

#define WICK_FORMULA(name, operands, domain, value, ...)                                                        \
  struct name##_formula {                                                                                       \
    static constexpr int kOperands = operands;                                                                  \
    template <class V>                                                                                          \
    [[gnu::always_inline]] static V apply(V x, [[maybe_unused]] V y, [[maybe_unused]] V z, [[maybe_unused]] V w) { \
      using namespace kernel::constants;                                                                        \
      return V(value);                                                                                          \
    }                                                                                                           \
  };
#include "kernel/formulas.inc"

template <class T, template <class, class> class Loop>
void add_formulas(Kernels& table) {
  constexpr ScalarType kType = scalar_type_of<T>;
#define WICK_FORMULA(name, operands, domain, ...)                                                               \
  if constexpr (kernel::domain.computes_in(kType)) {                                                            \
    table.maps[static_cast<size_t>(kernel::Op::name)][static_cast<size_t>(kType)] = Loop<name##_formula, T>::run; \
  }
#include "kernel/formulas.inc"
}
