// The loop for formulas over Lane. Its inner loop has a fixed length, so that the compiler vectorises it.

template <class Formula, class T>
struct LaneLoop {
  using S = Stored<T>;
  static constexpr int kOperands = Formula::kOperands;
  static constexpr size_t kWidth = 64 / sizeof(T);

  [[gnu::always_inline]] static S apply(const S* const* in, size_t i) {
    return Formula::template apply<Lane<T>>(in[0][i], in[1 % kOperands][i], in[2 % kOperands][i], in[3 % kOperands][i]).value;
  }

  static void run(void* destination, const void* const* operands, unsigned uniform, size_t count) {
    S* out = static_cast<S*>(destination);
    S splats[kOperands][kWidth];
    const S* in[kOperands];
    size_t steps[kOperands];
#pragma GCC unroll 4
    for (int k = 0; k < kOperands; ++k) {
      in[k] = static_cast<const S*>(operands[k]);
      steps[k] = (uniform >> k & 1) != 0 ? 0 : kWidth;
      if (steps[k] != 0) continue;
      const S value = *in[k];
      for (S& lane : splats[k]) lane = value;
      in[k] = splats[k];
    }
    for (; count >= kWidth; count -= kWidth, out += kWidth) {
#pragma GCC ivdep
      for (size_t i = 0; i < kWidth; ++i) out[i] = apply(in, i);
#pragma GCC unroll 4
      for (int k = 0; k < kOperands; ++k) in[k] += steps[k];
    }
    for (size_t i = 0; i < count; ++i) out[i] = apply(in, i);
  }
};
