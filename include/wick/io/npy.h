#pragma once

#include "wick/tensor.h"

namespace wick {

/// Reads a NumPy `.npy` file of version 1 to 3, in either byte order and either memory order.
Tensor load_npy(const std::string& path);
/// Writes a NumPy `.npy` file. A failure leaves any earlier file at `path` whole.
void save_npy(const Tensor& tensor, const std::string& path);

}  // namespace wick
