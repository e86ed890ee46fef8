#include "wick/nn/layers.h"

#include <cmath>

#include "nn/define.h"
#include "ops/selection.h"
#include "wick/nn/init.h"

namespace wick {
namespace {

/// One kind of dropout.
struct Drop {
  static constexpr int64_t kEveryDim = -1;

  static void check_probability(const char* op, double p) {
    WICK_CHECK_VALUE(p >= 0 && p <= 1, op, ": the probability ", p, " is not in [0, 1]");
  }

  Tensor operator()(const Tensor& input, double p, bool train, bool inplace) const {
    check_defined(op, input);
    check_probability(op, p);
    if (!train || p == 0 || input.numel() == 0) return input;
    check_type(op, input.scalar_type(), input.is_floating_point());
    const auto times = [&](Tensor factor) { return inplace ? input.mul_(factor) : std::move(factor) * input; };
    if (p == 1) return times(input.new_zeros({}));
    Tensor kept = new_mask(input).bernoulli_(1 - p);
    if (!alpha) return times(std::move(kept) * (1 / (1 - p)));
    constexpr double kSeluLimit = -1.7580993408473766;
    const double scale = 1 / std::sqrt((1 - p) * (1 + p * kSeluLimit * kSeluLimit));
    const Tensor shift = ((1 - p) - kept) * (scale * kSeluLimit);
    return times(std::move(kept) * scale).add_(shift);
  }

  Tensor new_mask(const Tensor& input) const {
    if (independent_dims == kEveryDim) return empty_like(input);
    check_rank(op, input, independent_dims, INT64_MAX);
    DimVector sizes(input.dim(), 1);
    std::copy_n(input.sizes().begin(), independent_dims, sizes.begin());
    return input.new_empty(sizes);
  }

  template <class Options>
  Tensor operator()(const Tensor& input, const Options& options, bool train) const {
    return (*this)(input, options.p(), train, options.inplace());
  }

  const char* op;
  /// How many leading dims have draws of their own.
  int64_t independent_dims;
  bool alpha;
};

constexpr Drop kDropout{"dropout", Drop::kEveryDim, false}, kFeatureDropout{"feature_dropout", 2, false};
constexpr Drop kAlphaDropout{"alpha_dropout", Drop::kEveryDim, true};
constexpr Drop kFeatureAlphaDropout{"feature_alpha_dropout", 2, true};
Drop drop_2d(const Tensor& input) { return {"dropout2d", input.dim() == 4 ? 2 : 1, false}; }
Drop drop_3d(const Tensor& input) { return {"dropout3d", input.dim() == 5 ? 2 : 1, false}; }

}  // namespace

#define WICK_DROPOUT(f, drop)                                                                  \
  Tensor f(const Tensor& input, double p, bool train) { return drop(input, p, train, false); } \
  Tensor& f##_(Tensor& input, double p, bool train) {                                          \
    drop(input, p, train, true);                                                               \
    return input;                                                                              \
  }
WICK_DROPOUT(dropout, kDropout)
WICK_DROPOUT(feature_dropout, kFeatureDropout)
WICK_DROPOUT(alpha_dropout, kAlphaDropout)
WICK_DROPOUT(feature_alpha_dropout, kFeatureAlphaDropout)

Tensor bilinear(const Tensor& first, const Tensor& second, const Tensor& weight, OptionalTensorRef bias) {
  check_alike("bilinear", first, weight);
  check_alike("bilinear", second, weight);
  const int64_t batch_dims = first.dim() - 1;
  WICK_CHECK(batch_dims >= 0 && second.dim() == first.dim() && weight.dim() == 3 &&
                 first.sizes().slice(0, batch_dims) == second.sizes().slice(0, batch_dims) &&
                 first.size(-1) == weight.size(1) && second.size(-1) == weight.size(2),
             "bilinear: inputs of shapes ", first.sizes(), " and ", second.sizes(), " do not fit a weight of shape ",
             weight.sizes());
  WICK_CHECK(!bias || bias->sizes() == weight.sizes().slice(0, 1), "bilinear: a bias of shape ", bias->sizes(),
             " does not fit a weight of shape ", weight.sizes());
  const Tensor partial = linear(second, weight.flatten(0, 1)).unflatten(-1, weight.sizes().slice(0, 2));
  Tensor result = partial.matmul(first.unsqueeze(-1)).squeeze(-1);
  return bias ? result + *bias : result;
}

Tensor embedding(const Tensor& weight, const Tensor& indices, int64_t padding_idx, bool scale_grad_by_freq,
                 bool /*sparse*/) {
  check_rank("embedding", weight, 2, 2);
  check_defined("embedding", indices);
  Selection selection{"embedding", false};
  for (const int64_t size : indices.sizes()) selection.add_dim(size, -1);
  selection.add_dim(weight.size(1), 1);
  const Tensor positions = indices.unsqueeze(-1);
  selection.add_pick(weight, 0, positions);
  Tensor rows = selection.gather(weight);
  if (!rows.requires_grad() || (padding_idx < 0 && !scale_grad_by_freq)) return rows;

  Tensor counts;
  if (scale_grad_by_freq) {
    const Tensor flat = indices.flatten().to(kLong);
    counts = flat.new_zeros({weight.size(0)}).index_add_(0, flat, ones_like(flat)).take(positions);
  }
  Tensor result = rows.detach();
  Step("embedding", {rows}, [padding = positions == padding_idx, counts](Backward& pass) {
    pass.give(0, where(padding, 0, counts.defined() ? pass.grad() / counts : pass.grad()));
  }).output(result);
  return result;
}

Tensor& embedding_renorm_(Tensor& weight, const Tensor& indices, double max_norm, double norm_type) {
  const NoGradGuard no_grad;
  const Tensor flat = indices.flatten();
  return weight.index_copy_(0, flat, embedding(weight, flat).renorm(norm_type, 0, max_norm));
}

namespace nn {
namespace {

void fill_by_fan_in(const Tensor& weight, const Tensor& bias) {
  const double bound = weight.size(1) > 0 ? 1 / std::sqrt(weight.size(1)) : 0;
  init::uniform_(weight, -bound, bound);
  if (bias.defined()) init::uniform_(bias, -bound, bound);
}

/// -1 if there is none.
int64_t padding_row(optional<int64_t> index, int64_t rows) {
  if (!index) return -1;
  WICK_CHECK_INDEX(*index >= -rows && *index < rows, "embedding: padding_idx ", *index, " is out of range for ", rows,
                   " rows");
  return *index < 0 ? *index + rows : *index;
}

template <class Options>
Tensor look_up(const Tensor& indices, Tensor weight, const Options& options) {
  check_rank("embedding", weight, 2, 2);
  const int64_t padding = padding_row(options.padding_idx(), weight.size(0));
  if (options.max_norm()) embedding_renorm_(weight, indices, *options.max_norm(), options.norm_type());
  return embedding(weight, indices, padding, options.scale_grad_by_freq(), options.sparse());
}

}  // namespace

namespace functional {

Tensor embedding(const Tensor& indices, const Tensor& weight, const EmbeddingFuncOptions& options) {
  return look_up(indices, weight, options);
}
Tensor dropout(const Tensor& input, const DropoutFuncOptions& options) {
  return kDropout(input, options, options.training());
}
Tensor dropout2d(const Tensor& input, const Dropout2dFuncOptions& options) {
  return drop_2d(input)(input, options, options.training());
}
Tensor dropout3d(const Tensor& input, const Dropout3dFuncOptions& options) {
  return drop_3d(input)(input, options, options.training());
}
Tensor alpha_dropout(const Tensor& input, const AlphaDropoutFuncOptions& options) {
  return kAlphaDropout(input, options, options.training());
}
Tensor feature_alpha_dropout(const Tensor& input, const FeatureAlphaDropoutFuncOptions& options) {
  return kFeatureAlphaDropout(input, options, options.training());
}

}  // namespace functional

// Every module's `forward` takes its tensor by value, whether or not it can use the buffer.
// NOLINTBEGIN(performance-unnecessary-value-param,performance-move-const-arg)
#define WICK_DROPOUT_MODULE(Name, drop)                                     \
  WICK_DEFINE_CONSTRUCTOR(Name)                                             \
  void Name##Impl::reset() { Drop::check_probability(#Name, options.p()); } \
  WICK_DEFINE_FORWARD(Name, drop(input, options, is_training()))            \
  WICK_DEFINE_PRINT(Name, "p=", options.p(), ", inplace=", spelled(options.inplace()))
WICK_DROPOUT_MODULE(Dropout, kDropout)
WICK_DROPOUT_MODULE(Dropout2d, drop_2d(input))
WICK_DROPOUT_MODULE(Dropout3d, drop_3d(input))
WICK_DROPOUT_MODULE(AlphaDropout, kAlphaDropout)
WICK_DROPOUT_MODULE(FeatureAlphaDropout, kFeatureAlphaDropout)

WICK_DEFINE_PLAIN(Identity, input)
WICK_DEFINE_STATELESS(Flatten, input.flatten(options.start_dim(), options.end_dim()), "start_dim=", options.start_dim(),
                      ", end_dim=", options.end_dim())

WICK_DEFINE_CONSTRUCTOR(Unflatten)
WICK_DEFINE_FORWARD(Unflatten, input.unflatten(options.dim(), options.sizes()))
WICK_DEFINE_CONSTRUCTOR(Linear)
WICK_DEFINE_CONSTRUCTOR(Bilinear)
WICK_DEFINE_CONSTRUCTOR(Embedding)
// NOLINTEND(performance-unnecessary-value-param,performance-move-const-arg)

UnflattenImpl::UnflattenImpl(int64_t dim, std::vector<int64_t> sizes) : options(dim, std::move(sizes)) {}
void UnflattenImpl::reset() {}
void UnflattenImpl::pretty_print(std::ostream& out) const {
  const std::string list = str(IntArrayRef(options.sizes()));
  out << "torch::nn::Unflatten(dim=" << options.dim() << ", unflattened_size={" << list.substr(1, list.size() - 2)
      << "})";
}

LinearImpl::LinearImpl(int64_t in_features, int64_t out_features)
    : LinearImpl(LinearOptions(in_features, out_features)) {}
void LinearImpl::reset() {
  weight = register_parameter("weight", empty({options.out_features(), options.in_features()}));
  bias = register_parameter("bias", options.bias() ? empty({options.out_features()}) : Tensor());
  reset_parameters();
}
void LinearImpl::reset_parameters() { fill_by_fan_in(weight, bias); }
Tensor LinearImpl::forward(const Tensor& input) { return linear(input, weight, bias); }
WICK_DEFINE_PRINT(Linear, "in_features=", options.in_features(), ", out_features=", options.out_features(),
                  ", bias=", spelled(options.bias()))

BilinearImpl::BilinearImpl(int64_t in1_features, int64_t in2_features, int64_t out_features)
    : BilinearImpl(BilinearOptions(in1_features, in2_features, out_features)) {}
void BilinearImpl::reset() {
  const int64_t outputs = options.out_features();
  weight = register_parameter("weight", empty({outputs, options.in1_features(), options.in2_features()}));
  bias = register_parameter("bias", options.bias() ? empty({outputs}) : Tensor());
  reset_parameters();
}
void BilinearImpl::reset_parameters() { fill_by_fan_in(weight, bias); }
Tensor BilinearImpl::forward(const Tensor& first, const Tensor& second) {
  return bilinear(first, second, weight, bias);
}
WICK_DEFINE_PRINT(Bilinear, "in1_features=", options.in1_features(), ", in2_features=", options.in2_features(),
                  ", out_features=", options.out_features(), ", bias=", spelled(options.bias()))

EmbeddingImpl::EmbeddingImpl(int64_t num_embeddings, int64_t embedding_dim)
    : EmbeddingImpl(EmbeddingOptions(num_embeddings, embedding_dim)) {}

void EmbeddingImpl::reset() {
  const DimVector sizes = {options.num_embeddings(), options.embedding_dim()};
  if (options.padding_idx()) options.padding_idx(padding_row(options.padding_idx(), sizes[0]));
  const Tensor& given = options._weight();
  WICK_CHECK(!given.defined() || given.sizes() == sizes, "Embedding: the weight has shape ", given.sizes(), ", not ",
             sizes);
  // The given tensor is itself the parameter, which ties weights. A clone, which has a weight already, needs its own.
  if (given.defined() && weight.defined()) options._weight(given.detach());
  weight = register_parameter("weight", given.defined() ? given : empty(sizes));
  if (!given.defined()) reset_parameters();
}

void EmbeddingImpl::reset_parameters() {
  init::normal_(weight);
  if (options.padding_idx()) weight.detach()[*options.padding_idx()].zero_();
}

Tensor EmbeddingImpl::forward(const Tensor& indices) { return look_up(indices, weight, options); }

WICK_DEFINE_PRINT(Embedding, "num_embeddings=", options.num_embeddings(), ", embedding_dim=", options.embedding_dim(),
                  options.padding_idx() ? str(", padding_idx=", *options.padding_idx()) : "",
                  options.max_norm() ? str(", max_norm=", *options.max_norm()) : "",
                  options.norm_type() != 2 ? str(", norm_type=", options.norm_type()) : "",
                  options.scale_grad_by_freq() ? ", scale_grad_by_freq=true" : "",
                  options.sparse() ? ", sparse=true" : "")

Embedding Embedding::from_pretrained(const Tensor& table, const EmbeddingFromPretrainedOptions& options) {
  check_rank("from_pretrained", table, 2, 2);
  Embedding module(EmbeddingOptions(table.size(0), table.size(1))
                       ._weight(table)
                       .padding_idx(options.padding_idx())
                       .max_norm(options.max_norm())
                       .norm_type(options.norm_type())
                       .scale_grad_by_freq(options.scale_grad_by_freq())
                       .sparse(options.sparse()));
  module->weight.requires_grad_(!options.freeze());
  return module;
}

}  // namespace nn
}  // namespace wick
