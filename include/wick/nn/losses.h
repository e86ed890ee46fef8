// Losses, as ops, as functions with options and as modules. `reduction` is a `Reduction`.
#pragma once

#include "wick/nn/declare.h"
#include "wick/nn/enums.h"

namespace wick {

// The operands of these broadcast.
Tensor l1_loss(const Tensor& self, const Tensor& target, int64_t reduction = Reduction::Mean);
Tensor mse_loss(const Tensor& self, const Tensor& target, int64_t reduction = Reduction::Mean);
/// Half the squared error up to `delta`, and linear beyond it.
Tensor huber_loss(const Tensor& self, const Tensor& target, int64_t reduction = Reduction::Mean, double delta = 1);
/// `huber_loss` over `beta`, or `l1_loss` if that is 0.
Tensor smooth_l1_loss(const Tensor& self, const Tensor& target, int64_t reduction = Reduction::Mean, double beta = 1);
/// `self` holds log-probabilities.
Tensor kl_div(const Tensor& self, const Tensor& target, int64_t reduction = Reduction::Mean, bool log_target = false);

/// Both operands hold probabilities and have one shape. Logarithms stop at -100.
Tensor binary_cross_entropy(const Tensor& self, const Tensor& target, OptionalTensorRef weight = {},
                            int64_t reduction = Reduction::Mean);
Tensor binary_cross_entropy_with_logits(const Tensor& self, const Tensor& target, OptionalTensorRef weight = {},
                                        OptionalTensorRef pos_weight = {}, int64_t reduction = Reduction::Mean);

/// `self` holds log-probabilities, [C] or [N, C, ...], and `target` has a class for each. A class that is out of range
/// throws, unless it is `ignore_index`. The mean divides by the total weight of the classes that count.
Tensor nll_loss(const Tensor& self, const Tensor& target, OptionalTensorRef weight = {},
                int64_t reduction = Reduction::Mean, int64_t ignore_index = -100);
inline constexpr auto& nll_loss_nd = nll_loss;
inline constexpr auto& nll_loss2d = nll_loss;
/// `nll_loss` of logits. A target with the shape of `self` holds probabilities.
Tensor cross_entropy_loss(const Tensor& self, const Tensor& target, OptionalTensorRef weight = {},
                          int64_t reduction = Reduction::Mean, int64_t ignore_index = -100, double label_smoothing = 0);

namespace nn {

/// The option `reduction`, which may also be given to the constructor. Further choices follow the name.
#define WICK_REDUCTION_ARG(Options, ...)                                                                     \
  using reduction_t = std::variant<enumtype::kNone, enumtype::kMean, enumtype::kSum WICK_THEN(__VA_ARGS__)>; \
  Options() = default;                                                                                       \
  template <std::convertible_to<reduction_t> Choice>                                                         \
  Options(Choice choice) : reduction_(choice) {}                                                             \
  WICK_ARG(reduction_t, reduction) = kMean

struct MSELossOptions {
  WICK_REDUCTION_ARG(MSELossOptions);
};
using L1LossOptions = MSELossOptions;

struct HuberLossOptions {
  WICK_REDUCTION_ARG(HuberLossOptions);
  WICK_ARG(double, delta) = 1;
};

struct SmoothL1LossOptions {
  WICK_REDUCTION_ARG(SmoothL1LossOptions);
  /// 1 if not set.
  WICK_ARG(optional<double>, beta);
};

struct KLDivLossOptions {
  /// `kBatchMean` divides the sum by the size of dim 0.
  WICK_REDUCTION_ARG(KLDivLossOptions, enumtype::kBatchMean);
  WICK_ARG(bool, log_target) = false;
};

struct BCELossOptions {
  WICK_REDUCTION_ARG(BCELossOptions);
  WICK_ARG(Tensor, weight);
};

struct BCEWithLogitsLossOptions {
  WICK_REDUCTION_ARG(BCEWithLogitsLossOptions);
  WICK_ARG(Tensor, weight);
  WICK_ARG(Tensor, pos_weight);
};

struct NLLLossOptions {
  WICK_REDUCTION_ARG(NLLLossOptions);
  WICK_ARG(Tensor, weight);
  WICK_ARG(int64_t, ignore_index) = -100;
};

struct CrossEntropyLossOptions {
  WICK_REDUCTION_ARG(CrossEntropyLossOptions);
  WICK_ARG(Tensor, weight);
  WICK_ARG(int64_t, ignore_index) = -100;
  WICK_ARG(double, label_smoothing) = 0;
};
#undef WICK_REDUCTION_ARG

// clang-format off
/// Members that follow the name are buffers, copied from the options.
#define WICK_LOSS_MODULE(Name, ...) \
  WICK_DECLARE_MODULE(Name, explicit Name##Impl(Name##Options settings = {}); \
                      Tensor forward(const Tensor& input, const Tensor& target); Name##Options options; __VA_ARGS__)
// clang-format on
WICK_LOSS_MODULE(L1Loss);
WICK_LOSS_MODULE(MSELoss);
WICK_LOSS_MODULE(HuberLoss);
WICK_LOSS_MODULE(SmoothL1Loss);
WICK_LOSS_MODULE(KLDivLoss);
WICK_LOSS_MODULE(BCELoss, Tensor weight;);
WICK_LOSS_MODULE(BCEWithLogitsLoss, Tensor weight; Tensor pos_weight;);
WICK_LOSS_MODULE(NLLLoss, Tensor weight;);
WICK_LOSS_MODULE(CrossEntropyLoss, Tensor weight;);
#undef WICK_LOSS_MODULE

namespace functional {

using L1LossFuncOptions = L1LossOptions;
using MSELossFuncOptions = MSELossOptions;
using HuberLossFuncOptions = HuberLossOptions;
using SmoothL1LossFuncOptions = SmoothL1LossOptions;
using KLDivFuncOptions = KLDivLossOptions;
using BinaryCrossEntropyFuncOptions = BCELossOptions;
using BinaryCrossEntropyWithLogitsFuncOptions = BCEWithLogitsLossOptions;
using NLLLossFuncOptions = NLLLossOptions;
using CrossEntropyFuncOptions = CrossEntropyLossOptions;

Tensor l1_loss(const Tensor& input, const Tensor& target, const L1LossFuncOptions& options = {});
Tensor mse_loss(const Tensor& input, const Tensor& target, const MSELossFuncOptions& options = {});
Tensor huber_loss(const Tensor& input, const Tensor& target, const HuberLossFuncOptions& options = {});
Tensor smooth_l1_loss(const Tensor& input, const Tensor& target, const SmoothL1LossFuncOptions& options = {});
Tensor smooth_l1_loss(const Tensor& input, const Tensor& target, SmoothL1LossFuncOptions options, double beta);
Tensor kl_div(const Tensor& input, const Tensor& target, const KLDivFuncOptions& options = {});
Tensor binary_cross_entropy(const Tensor& input, const Tensor& target,
                            const BinaryCrossEntropyFuncOptions& options = {});
Tensor binary_cross_entropy_with_logits(const Tensor& input, const Tensor& target,
                                        const BinaryCrossEntropyWithLogitsFuncOptions& options = {});
Tensor nll_loss(const Tensor& input, const Tensor& target, const NLLLossFuncOptions& options = {});
Tensor cross_entropy(const Tensor& input, const Tensor& target, const CrossEntropyFuncOptions& options = {});

}  // namespace functional
}  // namespace nn
}  // namespace wick
