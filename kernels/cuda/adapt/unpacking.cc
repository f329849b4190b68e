#include "kernels/cuda/adapt/unpacking.h"

#include <limits>

#include "ir/formula.h"
#include "ir/ops/assembly.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/packed_attention.h"
#include "ir/ops/reduction.h"
#include "ir/ops/scatter.h"
#include "ir/ops/source.h"
#include "kernels/cuda/attention/attention.h"
#include "runtime/replace_nodes.h"

namespace mxc::cuda {
namespace {

// Packed rows, spread over [sequences, longest].
class Spread {
 public:
  Spread(Builder& builder, Value* starts, const Dim& rows, const Dim& longest)
      : builder_(&builder), rows_(rows) {
    const Dim count = starts->dim(0) - 1;
    const auto part = [&](const Dim& first, const Dim& size) {
      return Formula(builder,
                     ops::reshape(builder, ops::slice(builder, starts, 0, first, size), {size, 1}));
    };
    const auto size = [&](const Dim& dim) {
      return Formula(builder, ops::dims(builder, {dim}, {}));
    };
    const Formula lengths = part(1, count) - part(0, count);
    const Formula is_bad = lengths.apply(ops::kLess, size(0))
                               .apply(ops::kOr, size(longest).apply(ops::kLess, lengths));
    const Formula bad_steps =
        lengths.lift(ops::reduce(builder, is_bad.cast(DType::kI64), Reduction::kSum, {0, 1}));
    ops::assert_true(builder, bad_steps.apply(ops::kEqual, size(0))
                                  .apply(ops::kAnd, part(0, 1).apply(ops::kEqual, size(0)))
                                  .apply(ops::kAnd, part(count, 1).apply(ops::kEqual, size(rows))));

    const Formula positions(builder, ops::iota(builder, longest));
    has_rows_ = size(0).apply(ops::kLess, lengths);
    sources_ = builder.create(ops::kSelect, {positions.apply(ops::kLess, lengths),
                                             positions + part(0, count), size(rows)});
  }

  // [sequences, 1]
  Value* has_rows() const { return has_rows_; }

  Value* unpack(Value* packed, double padding) const {
    Shape after(packed->rank(), 0);
    after.front() = 1;
    Value* extended = ops::pad(*builder_, packed, ops::scalar(*builder_, packed->dtype(), padding),
                               Shape(packed->rank(), 0), after);
    return ops::gather(*builder_, extended, sources_, 0);
  }

  // `spread` has the heads and their features after its two axes.
  Value* pack(Value* spread) const {
    Builder& builder = *builder_;
    const Dim count = sources_->dim(0) * sources_->dim(1);
    Value* places =
        ops::scatter(builder, ops::iota(builder, rows_ + 1),
                     ops::reshape(builder, sources_, {count}), ops::iota(builder, count), 0);
    return ops::gather(builder,
                       ops::reshape(builder, spread, {count, spread->dim(2), spread->dim(3)}),
                       ops::slice(builder, places, 0, 0, rows_), 0);
  }

 private:
  Builder* builder_;
  Dim rows_;
  Value* has_rows_;
  Value* sources_;  // The row for each place; for padding, the one after the last.
};

Value* unpack_attention(Builder& builder, const Node& node) {
  if (!node.is(ops::kPackedAttention) || !kAttentionKernel.refusal(node)) {
    return nullptr;
  }
  const Dim& longest = node.get(attr::kLongest);
  Value* query = node.operand(0);
  Value* key = node.operand(1);
  const Spread queries(builder, node.operand(ops::kQueryStartsOperand), query->dim(0), longest);
  const Spread keys(builder, node.operand(ops::kKeyStartsOperand), key->dim(0), longest);
  const Dim sequences = keys.has_rows()->dim(0);
  const auto for_scores = [&](Value* term, double padding) {
    return ops::reshape(builder, keys.unpack(term, padding), {sequences, 1, 1, longest});
  };

  Value* zero = ops::scalar(builder, query->dtype(), 0);
  Value* bias = node.operand(ops::kPackedBiasOperand);
  Value* mask = node.operand(ops::kPackedMaskOperand);
  Value* mixed = builder.create(
      ops::kAttention,
      {queries.unpack(query, 0), keys.unpack(key, 0), keys.unpack(node.operand(2), 0),
       for_scores(bias != nullptr ? bias : ops::broadcast(builder, zero, {key->dim(0)}),
                  -std::numeric_limits<double>::infinity()),
       mask != nullptr ? for_scores(mask, 0) : nullptr},
      {attr::kScale(node.get(attr::kScale)), attr::kMaskedScore(node.get(attr::kMaskedScore)),
       attr::kNanToZero(node.get(attr::kNanToZero))});
  Value* has_keys = ops::reshape(builder, keys.has_rows(), {sequences, 1, 1, 1});
  return queries.pack(builder.create(ops::kSelect, {has_keys, mixed, zero}));
}

}  // namespace

void unpack_refused_attention(Graph& graph) { replace_nodes(graph, unpack_attention); }

}  // namespace mxc::cuda
