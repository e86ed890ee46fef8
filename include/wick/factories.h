// Functions that make tensors. A `_like` function takes from its first argument whatever `options` leaves unset.
#pragma once

#include "wick/tensor.h"

namespace wick {

Tensor empty(IntArrayRef sizes, const TensorOptions& options = {}, optional<MemoryFormat> format = nullopt);
Tensor empty_strided(IntArrayRef sizes, IntArrayRef strides, const TensorOptions& options = {});
Tensor zeros(IntArrayRef sizes, const TensorOptions& options = {});
Tensor ones(IntArrayRef sizes, const TensorOptions& options = {});
/// The type follows `value` unless `options` sets it.
Tensor full(IntArrayRef sizes, const Scalar& value, const TensorOptions& options = {});
Tensor scalar_tensor(const Scalar& value, const TensorOptions& options = {});
Tensor empty_like(const Tensor& like, const TensorOptions& options = {}, optional<MemoryFormat> format = nullopt);
Tensor zeros_like(const Tensor& like, const TensorOptions& options = {}, optional<MemoryFormat> format = nullopt);
Tensor ones_like(const Tensor& like, const TensorOptions& options = {}, optional<MemoryFormat> format = nullopt);
Tensor full_like(const Tensor& like, const Scalar& value, const TensorOptions& options = {},
                 optional<MemoryFormat> format = nullopt);
Tensor eye(int64_t n, const TensorOptions& options = {});
Tensor eye(int64_t rows, int64_t columns, const TensorOptions& options = {});

/// Leaves out `end`. The type is int64 if every argument is an integer.
Tensor arange(const Scalar& end, const TensorOptions& options = {});
Tensor arange(const Scalar& start, const Scalar& end, const TensorOptions& options = {});
Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step, const TensorOptions& options = {});
/// Includes `end`.
Tensor range(const Scalar& start, const Scalar& end, const TensorOptions& options);
Tensor range(const Scalar& start, const Scalar& end, const Scalar& step = 1, const TensorOptions& options = {});
Tensor linspace(const Scalar& start, const Scalar& end, int64_t steps, const TensorOptions& options = {});
Tensor logspace(const Scalar& start, const Scalar& end, int64_t steps, double base = 10,
                const TensorOptions& options = {});

/// Uniform in [0, 1).
Tensor rand(IntArrayRef sizes, const TensorOptions& options = {});
Tensor rand(IntArrayRef sizes, const optional<Generator>& generator, const TensorOptions& options = {});
Tensor randn(IntArrayRef sizes, const TensorOptions& options = {});
Tensor randn(IntArrayRef sizes, const optional<Generator>& generator, const TensorOptions& options = {});
/// Integers in [low, high), as int64 unless `options` sets the type.
Tensor randint(int64_t high, IntArrayRef sizes, const TensorOptions& options = {});
Tensor randint(int64_t high, IntArrayRef sizes, const optional<Generator>& generator,
               const TensorOptions& options = {});
Tensor randint(int64_t low, int64_t high, IntArrayRef sizes, const TensorOptions& options = {});
Tensor randint(int64_t low, int64_t high, IntArrayRef sizes, const optional<Generator>& generator,
               const TensorOptions& options = {});
Tensor randperm(int64_t n, const TensorOptions& options = {});
Tensor randperm(int64_t n, const optional<Generator>& generator, const TensorOptions& options = {});
Tensor rand_like(const Tensor& like, const TensorOptions& options = {}, optional<MemoryFormat> format = nullopt);
Tensor randn_like(const Tensor& like, const TensorOptions& options = {}, optional<MemoryFormat> format = nullopt);
Tensor randint_like(const Tensor& like, int64_t high, const TensorOptions& options = {});
Tensor randint_like(const Tensor& like, int64_t low, int64_t high, const TensorOptions& options = {});
Tensor normal(double mean, double std, IntArrayRef sizes, const optional<Generator>& generator = nullopt,
              const TensorOptions& options = {});
Tensor normal(const Tensor& mean, double std = 1, const optional<Generator>& generator = nullopt);
Tensor normal(double mean, const Tensor& std, const optional<Generator>& generator = nullopt);
Tensor normal(const Tensor& mean, const Tensor& std, const optional<Generator>& generator = nullopt);

// These resize `out` and keep its type and device.
Tensor& zeros_out(Tensor& out, IntArrayRef sizes);
Tensor& ones_out(Tensor& out, IntArrayRef sizes);
Tensor& full_out(Tensor& out, IntArrayRef sizes, const Scalar& value);
Tensor& eye_out(Tensor& out, int64_t rows, optional<int64_t> columns = nullopt);
Tensor& arange_out(Tensor& out, const Scalar& end);
Tensor& arange_out(Tensor& out, const Scalar& start, const Scalar& end, const Scalar& step = 1);
Tensor& linspace_out(Tensor& out, const Scalar& start, const Scalar& end, int64_t steps);
Tensor& logspace_out(Tensor& out, const Scalar& start, const Scalar& end, int64_t steps, double base = 10);
Tensor& rand_out(Tensor& out, IntArrayRef sizes, const optional<Generator>& generator = nullopt);
Tensor& randn_out(Tensor& out, IntArrayRef sizes, const optional<Generator>& generator = nullopt);
Tensor& randint_out(Tensor& out, int64_t high, IntArrayRef sizes, const optional<Generator>& generator = nullopt);
Tensor& randint_out(Tensor& out, int64_t low, int64_t high, IntArrayRef sizes,
                    const optional<Generator>& generator = nullopt);
Tensor& randperm_out(Tensor& out, int64_t n, const optional<Generator>& generator = nullopt);

/// Wraps memory without copying it. It must outlive every view, or be freed by `deleter`, which runs after the last.
Tensor from_blob(void* data, IntArrayRef sizes, const TensorOptions& options = {});
Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, const TensorOptions& options = {});
Tensor from_blob(void* data, IntArrayRef sizes, const Deleter& deleter, const TensorOptions& options = {});
Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, const Deleter& deleter,
                 const TensorOptions& options = {});

namespace detail {

/// The argument of `tensor`: a number, an array of numbers, or nested braces. It borrows them for one expression.
struct TensorLiteral {
  TensorLiteral() = default;
  template <std::convertible_to<Scalar> T>
  TensorLiteral(T number) : value(number) {}
  TensorLiteral(const std::initializer_list<TensorLiteral>& list) : items(std::data(list)), size(list.size()) {}
  template <class T>
  TensorLiteral(ArrayRef<T> numbers) : array(numbers.data()), array_type(scalar_type_of<T>), size(numbers.size()) {}
  template <class T>
  TensorLiteral(const std::vector<T>& numbers) : TensorLiteral(ArrayRef<T>(numbers)) {}

  optional<Scalar> value;
  const TensorLiteral* items = nullptr;
  const void* array = nullptr;
  ScalarType array_type = ScalarType::Undefined;
  size_t size = 0;
};

}  // namespace detail

/// Copies values, as in `tensor({{1, 2}, {3, 4}})`. Integers become int64 and reals the default type.
Tensor tensor(const detail::TensorLiteral& values, const TensorOptions& options = {});

}  // namespace wick
