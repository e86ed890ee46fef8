#pragma once

#include "ops/support.h"

namespace wick {

/// Elements of a tensor, picked by indices. Every op that reads or writes by index is a gather or a scatter of one,
/// and those two are each other's transposes.
struct Selection {
  /// Along one dim of the tensor, int64 positions that broadcast to the selection's shape.
  struct Pick {
    Tensor positions;
    int64_t dim;
  };

  /// Adds a dim that runs along one of the tensor's, or with -1 only along the positions.
  void add_dim(int64_t size, int64_t follows) {
    sizes.push_back(size);
    follows_dim.push_back(follows);
  }
  /// Checks the type and the device of `index`.
  void add_pick(const Tensor& self, int64_t dim, const Tensor& index);

  Tensor gather(const Tensor& self) const;
  /// In place. `source` broadcasts to the selection's shape.
  void scatter(Combine combine, const Tensor& self, const Tensor& source) const;

  const char* op;
  /// Whether negative positions count from the end.
  bool wraps;
  DimVector sizes = {}, follows_dim = {};
  SmallVector<Pick, 2> picks = {};
};

}  // namespace wick
