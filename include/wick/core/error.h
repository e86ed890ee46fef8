#pragma once

#include <exception>
#include <initializer_list>
#include <ostream>
#include <string>
#include <utility>

namespace wick {

/// The base of every exception that wick throws. The message starts with the name of the op.
class Error : public std::exception {
 public:
  explicit Error(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }
  const char* what_without_backtrace() const noexcept { return what(); }
  const std::string& msg() const { return message_; }

 private:
  std::string message_;
};

/// A dim or an index is out of range.
struct IndexError : Error {
  using Error::Error;
};
/// An argument has the right type and a value that the op cannot take.
struct ValueError : Error {
  using Error::Error;
};
/// The op does not take this scalar type.
struct TypeError : Error {
  using Error::Error;
};
struct NotImplementedError : Error {
  using Error::Error;
};
struct OutOfMemoryError : Error {
  using Error::Error;
};

namespace detail {

/// Erases a value's type, so that a message costs its call site almost nothing to compile.
struct Printable {
  template <class T>
  Printable(const T& printed)
      : value(&printed), print([](std::ostream& out, const void* p) { out << *static_cast<const T*>(p); }) {}
  const void* value;
  void (*print)(std::ostream&, const void*);
};

std::string join(std::initializer_list<Printable> parts);

}  // namespace detail

/// The arguments, printed one after another.
template <class... Parts>
std::string str(const Parts&... parts) {
  return detail::join({detail::Printable(parts)...});
}

/// Throws `Kind` with the arguments as its message. They go by value so that hot callers keep them in registers.
template <class Kind = Error, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Parts... parts) {  // NOLINT(performance-unnecessary-value-param)
  throw Kind(str(parts...));
}

}  // namespace wick

#define WICK_CHECK_AS(Kind, condition, ...) \
  do {                                      \
    if (!(condition)) [[unlikely]]          \
      ::wick::fail<Kind>(__VA_ARGS__);      \
  } while (false)
#define WICK_CHECK(condition, ...) WICK_CHECK_AS(::wick::Error, condition, __VA_ARGS__)
#define WICK_CHECK_INDEX(condition, ...) WICK_CHECK_AS(::wick::IndexError, condition, __VA_ARGS__)
#define WICK_CHECK_TYPE(condition, ...) WICK_CHECK_AS(::wick::TypeError, condition, __VA_ARGS__)
#define WICK_CHECK_VALUE(condition, ...) WICK_CHECK_AS(::wick::ValueError, condition, __VA_ARGS__)
