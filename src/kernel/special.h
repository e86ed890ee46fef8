// Special functions that no vector library has, one double at a time.
#pragma once

namespace wick::kernel {

double erfinv(double y);
/// The `n`th derivative of digamma.
double polygamma(double x, double n);

}  // namespace wick::kernel
