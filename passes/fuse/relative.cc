// Takes the terms that depend on the distance between query and key out of an attention's bias.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "ir/folding.h"
#include "ir/formula.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
#include "ir/ops/relative_attention.h"
#include "passes/fuse/distances.h"
#include "passes/fuse/rules.h"

namespace mxc {
namespace {

constexpr int kMaxTerms = 32;
// Adding a score to this, or to anything lower, changes it by no more than rounding.
constexpr double kAbsorbingScore = -1e30;
// Two spellings of one f32 factor differ by less than this.
constexpr double kFactorTolerance = 2e-7;

// Whether the factor leaves half of the type's range of exponents to what it multiplies.
bool is_moderate(double factor, DType dtype) {
  const double most = dtype == DType::kF16 ? 0x1p7 : 0x1p63;
  return std::abs(factor) <= most && std::abs(factor) >= 1 / most;
}

// select(keep, kept, fill), with the number on either side.
struct Choice {
  Literal keep;
  Placed kept;
  double fill = 0;
};

// The reading in which `is_fill` accepts the number.
std::optional<Choice> choice_of(const Placed& placed, bool (*is_fill)(double)) {
  const Node* select = placed.value->defined_by(ops::kSelect);
  for (std::size_t side = 1; select != nullptr && side <= 2; ++side) {
    const std::optional<double> fill = splat_of(select->operand(side));
    const std::optional<Placed> condition = operand_of(placed, 0);
    const std::optional<Placed> kept = operand_of(placed, 3 - side);
    if (fill && is_fill(*fill) && condition && kept) {
      return Choice{
          .keep = {.placed = *condition, .is_negated = side == 1}, .kept = *kept, .fill = *fill};
    }
  }
  return std::nullopt;
}

// One side of a matmul's result: its rows for operand 0, and its columns for operand 1.
std::optional<Placed> side_of(const Placed& product, std::size_t index) {
  const Node& matmul = *product.value->producer();
  std::vector<Placed::Parts> axes = product.axes;
  axes[axes.size() - 1 - index] = axis_of(Role::kDepth, matmul.operand(0)->dim(-1));
  return place_under(matmul.operand(index), axes);
}

// With a fixed batch, a table may have been tiled and then folded. Gives one copy of such a table,
// and any other as it is.
Placed untiled(Builder& builder, const Placed& table) {
  const Constant* constant = constant_of(table.value);
  if (constant == nullptr || constant->size() == 0 || !table.has(Role::kBatch)) {
    return table;
  }
  Placed copy;
  Shape shape;
  std::int64_t batch_axis = 0;
  for (const Placed::Part& part : table.parts()) {
    batch_axis = part.role == Role::kBatch ? std::ssize(shape) : batch_axis;
    copy.axes.push_back(axis_of(part.role, part.role == Role::kBatch ? 1 : part.size));
    shape.push_back(part.size);
  }
  const Tensor elements = constant->load();
  const AxisSplit split = split_at(evaluate(shape), batch_axis);
  const std::int64_t bytes = split.inner * byte_width(elements.dtype());
  for (std::int64_t outer = 0; outer < split.outer; ++outer) {
    const std::byte* first = elements.data() + (outer * split.length * bytes);
    if (!std::equal(first + bytes, first + (split.length * bytes), first)) {
      return table;
    }
  }
  copy.value = ops::slice(builder, ops::reshape(builder, table.value, shape), batch_axis, 0, 1);
  return copy;
}

// Moves terms from the bias to the other operands of a `relative_attention`.
class BiasReader {
 public:
  BiasReader(Builder& builder, const Node& attention)
      : builder_(&builder),
        attention_(&attention),
        operands_(attention.operands()),
        masked_score_(attention.get(attr::kMaskedScore)),
        distances_(builder, attention.operand(0)->dim(1), attention.operand(1)->dim(1)) {
    operands_.resize(ops::kDistanceBiasOperand + 1);
  }

  // The products that the result replaces, and the nodes after them, innermost first.
  const std::vector<Node*>& replaced() const { return replaced_; }
  std::string_view near_miss() const { return near_miss_; }

  // Null if there is no such term.
  Value* read() {
    const Placed bias = place_in_scores(operands_[ops::kAttentionBiasOperand]);
    const bool has_mask = mask() != nullptr;
    operands_[ops::kAttentionBiasOperand] = remainder(bias, 1, !has_mask);
    if (taken_ == 0 && (has_mask || !take_added_mask(bias))) {
      return nullptr;
    }
    if (distance_bias() != nullptr) {
      distance_bias() = ops::broadcast(*builder_, distance_bias(), {heads(), distances_.count()});
    }
    return builder_->create(ops::kRelativeAttention, operands_,
                            with(attention_->attributes(), attr::kMaskedScore(masked_score_)));
  }

 private:
  Value*& mask() { return operands_[ops::kAttentionMaskOperand]; }
  Value*& distance_bias() { return operands_[ops::kDistanceBiasOperand]; }
  const Dim& heads() const { return operands_.front()->dim(2); }
  Formula formula(Value* value) const { return {*builder_, value}; }

  Value* times(Value* value, double factor) const {
    if (std::abs(factor - 1) <= kFactorTolerance) {
      return value;
    }
    // A product of several factors may be beyond the range of a narrow type.
    return (formula(value).widened() * factor).cast(value->dtype());
  }
  Value* sum(Value* a, Value* b) const {
    if (a == nullptr || b == nullptr) {
      return a != nullptr ? a : b;
    }
    return formula(a) + b;
  }

  // Takes what it can of factor · term, and gives the rest, or null. The op's terms count only
  // where its mask holds, so only a term that `is_masked` in the same way can become one.
  Value* remainder(const Placed& term, double factor, bool is_masked) {
    const ScaledSource source = source_of(term);
    const int taken = taken_;
    const std::size_t replaced = replaced_.size();
    Value* rest = source.placed.is_dense() && --terms_left_ >= 0
                      ? take_apart(source.placed, factor * source.factor, is_masked)
                      : nullptr;
    if (replaced_.size() > replaced) {
      replace(source);
    }
    if (taken_ > taken || splat_of(term.value) == 0) {
      return rest;
    }
    return times(arrange_as_scores(*builder_, term), factor);
  }

  Value* take_apart(const Placed& term, double factor, bool is_masked) {
    const Node* node = term.value->producer();
    if (node != nullptr && node->is_any({&ops::kAdd, &ops::kSub})) {
      const std::optional<Placed> left = operand_of(term, 0);
      const std::optional<Placed> right = operand_of(term, 1);
      if (!left || !right) {
        return nullptr;
      }
      Value* first = remainder(*left, factor, is_masked);
      return sum(first, remainder(*right, node->is(ops::kSub) ? -factor : factor, is_masked));
    }
    if (!is_masked) {
      return take_masked(term, factor);
    }
    if (node != nullptr && node->is(ops::kGatherElements)) {
      take_product(term, factor);
    } else if (Value* bias = distances_.read(term)) {
      distance_bias() = sum(distance_bias(), times(formula(bias).widened(), factor));
      ++taken_;
    }
    return nullptr;
  }

  // select(mask, x, 0), with the attention's own mask.
  Value* take_masked(const Placed& term, double factor) {
    const std::optional<Choice> choice = choice_of(term, [](double fill) { return fill == 0; });
    if (!choice ||
        conjuncts_of(choice->keep) != conjuncts_of({.placed = place_in_scores(mask())})) {
      return nullptr;
    }
    Value* rest = remainder(choice->kept, factor, true);
    return rest != nullptr ? builder_->create(ops::kSelect, {mask(), rest, formula(rest).number(0)})
                           : nullptr;
  }

  // A bias of select(keep, x, fill) masks, if the fill absorbs every score. The conjuncts of `keep`
  // that depend on the distance go into its bias, and the others become the mask.
  bool take_added_mask(const Placed& bias) {
    const std::optional<Choice> choice =
        choice_of(below_views(bias), [](double fill) { return fill <= kAbsorbingScore; });
    if (!choice || byte_width(bias.value->dtype()) == 2 ||
        remainder(choice->kept, 1, true) != nullptr) {
      return false;
    }
    operands_[ops::kAttentionBiasOperand] = nullptr;
    masked_score_ = choice->fill;
    const Formula added = formula(bias.value);
    for (const Literal& literal : conjuncts_of(choice->keep)) {
      Value* holds = literal.placed.is_dense() ? distances_.read(literal.placed) : nullptr;
      if (holds == nullptr) {
        mask() = conjoin(*builder_, mask(), literal);
        continue;
      }
      Values operands{holds, distance_bias() != nullptr ? distance_bias() : added.number(0),
                      added.number(choice->fill)};
      std::swap(operands[1], operands[literal.is_negated ? 2 : 1]);
      distance_bias() = builder_->create(ops::kSelect, operands);
      ++taken_;
    }
    return taken_ > 0;
  }

  // gather_elements(queries · table, rows) along the keys, or the same with the two exchanged.
  void take_product(const Placed& term, double factor) {
    const Node& gather = *term.value->producer();
    const std::int64_t axis = gather.get(attr::kAxis);
    std::vector<Placed::Parts> axes = term.axes;
    axes[axis] = axis_of(Role::kRow, gather.operand(0)->dim(axis));
    const std::optional<Placed> data = place_under(gather.operand(0), axes);
    const bool of_queries = term.axes[axis] == axis_of(Role::kKey, operands_[1]->dim(1));
    const bool of_keys = term.axes[axis] == axis_of(Role::kQuery, operands_[0]->dim(1));
    const std::size_t index = of_queries ? ops::kPositionKeysOperand : ops::kPositionQueriesOperand;
    if (!data || (!of_queries && !of_keys) || operands_[index] != nullptr) {
      return;
    }
    const ScaledSource product = source_of(*data);
    if (product.placed.value->defined_by(ops::kMatmul) == nullptr) {
      return;
    }
    Value* rows = distances_.read({.value = gather.operand(1), .axes = term.axes});
    if (rows == nullptr || with_rank(rows->shape(), 2).front() != 1) {
      near_miss_ = "the positions depend on more than the distance between query and key";
      return;
    }
    const ScaledSource content = source_of(
        place(operands_[of_queries ? 0 : 1],
              {Role::kBatch, of_queries ? Role::kQuery : Role::kKey, Role::kHead, Role::kDepth}));
    operands_[index] =
        table_of(product.placed, content, factor * product.factor, gather.operand(0)->dim(axis));
    if (operands_[index] != nullptr) {
      rows = ops::reshape(*builder_, rows, {element_count(rows->shape())});
      operands_[index + 1] =
          ops::broadcast(*builder_, ops::cast(*builder_, rows, DType::kI64), {distances_.count()});
      replace(product);
      ++taken_;
    }
  }

  // The table for which factor · product = scale · content · table, or null.
  Value* table_of(const Placed& product, const ScaledSource& content, double factor,
                  const Dim& rows) {
    for (std::size_t index = 0; index < 2; ++index) {
      const std::optional<Placed> own = side_of(product, index);
      const std::optional<Placed> other = side_of(product, 1 - index);
      if (!own || !other || source_of(*own).placed != content.placed) {
        continue;
      }
      const ScaledSource table = source_of(*other);
      Value* entries = arrange(*builder_, untiled(*builder_, table.placed),
                               {Role::kHead, Role::kRow, Role::kDepth});
      if (entries == nullptr) {
        near_miss_ = "the table of positions differs within the batch";
        return nullptr;
      }
      const double ratio = factor * source_of(*own).factor * table.factor /
                           (content.factor * attention_->get(attr::kScale));
      if (!is_moderate(ratio, entries->dtype())) {
        near_miss_ = "the positions are scaled too differently from the keys";
        return nullptr;
      }
      return ops::broadcast(*builder_, times(entries, ratio),
                            {heads(), rows, operands_.front()->dim(3)});
    }
    near_miss_ = "the positions are not multiplied by the attention's own queries or keys";
    return nullptr;
  }

  void replace(const ScaledSource& source) {
    replaced_.push_back(source.placed.value->producer());
    replaced_.insert(replaced_.end(), source.path.rbegin(), source.path.rend());
  }

  Builder* builder_;
  const Node* attention_;
  Values operands_;
  double masked_score_;
  DistanceReader distances_;
  std::vector<Node*> replaced_;
  std::string_view near_miss_;
  int taken_ = 0;
  int terms_left_ = kMaxTerms;
};

Rule relative_attention() {
  return fusion("relative-attention", pattern::any_of({&ops::kAttention}))
      .rewrite([](Match& m, Builder& b) -> Value* {
        const Dim& queries = m.root().operand(0)->dim(1);
        const Dim& keys = m.root().operand(1)->dim(1);
        const bool has_every_distance =
            queries == keys || (proved(at_least(queries, 1)) && proved(at_least(keys, 1)));
        const bool has_grouped_keys = m.root().operand(1)->dim(2) != m.root().operand(0)->dim(2);
        if (m.root().operand(ops::kAttentionBiasOperand) == nullptr || !has_every_distance ||
            has_grouped_keys) {
          return nullptr;
        }
        BiasReader reader(b, m.root());
        Value* result = reader.read();
        for (Node* node : std::views::reverse(reader.replaced())) {
          m.cover(*node);
        }
        return result != nullptr ? result : m.refuse(reader.near_miss());
      });
}

}  // namespace

Rules relative_attention_rules() { return {relative_attention()}; }

}  // namespace mxc
