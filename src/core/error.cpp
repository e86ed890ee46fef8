#include "wick/core/error.h"

#include <sstream>

namespace wick::detail {

std::string join(std::initializer_list<Printable> parts) {
  std::ostringstream text;
  for (const Printable& part : parts) part.print(text, part.value);
  return std::move(text).str();
}

}  // namespace wick::detail
