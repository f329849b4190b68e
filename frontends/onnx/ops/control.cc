// Branches, and ops that pass their input on.
#include "ir/ops/control.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "frontends/common/axes.h"
#include "frontends/onnx/ops/table.h"
#include "ir/folding.h"
#include "ir/ops/layout.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

Operands identity(Call& call) { return {call.operand(0)}; }

// An optional value is its element, or else absent.
Operands optional(Call& call) {
  call.ignore("type");
  return {call.has_input(0) ? call.operand(0) : Operand()};
}

Values optional_has_element(Call& call) {
  const bool has_element = optional(call).front() != Operand();
  return {ops::scalar(call.builder(), DType::kBool, has_element ? 1 : 0)};
}

// Outside training it drops nothing, and its mask is all ones.
Values dropout(Call& call) {
  Builder& builder = call.builder();
  Value* x = call.input(0);
  call.ignore("ratio");
  call.ignore("seed");
  const Value* ratio = call.optional_input(1);
  const auto is_zero = [&](std::size_t index) { return call.reals(index) == Reals{0}; };
  require(call.optional_input(2) == nullptr || splat_of(ratio) == 0 || is_zero(2) ||
              (ratio != nullptr && is_zero(1)),
          "training_mode is not supported; export the model after calling eval()");
  const DType mask_type = call.opset() < 10 ? x->dtype() : DType::kBool;
  return {x, ops::broadcast(builder, ops::scalar(builder, mask_type, 1), x->shape())};
}

// A branch that is translated, but has not yielded yet.
struct Branch {
  Branch(Call& call, const SourceGraph& graph)
      : block(call.block()), outputs(call.translate(block, graph)) {}

  Block block;
  Operands outputs;
};

bool have_one_kind(const Operand& a, const Operand& b) {
  return is_tensor(a) && is_tensor(b) && as_tensor(a)->rank() == as_tensor(b)->rank();
}

// An `if` on a condition that only a run knows.
//
// Where the branches' shapes differ, a first `if` gives just those sizes, which needs little or
// nothing of the branches. Under a `bind` of them, a second one gives the results.
class Branching {
 public:
  Branching(Call& call, Value* condition, Subgraph then_graph, Subgraph else_graph)
      : call_(&call),
        condition_(condition),
        then_graph_(std::move(then_graph)),
        else_graph_(std::move(else_graph)) {}

  Values translate() {
    Values results = make_if([&](Builder& builder, const Values& values) {
      return open_axes_.empty() ? values : open_sizes(builder, values);
    });
    if (open_axes_.empty()) {
      return results;
    }
    const Shape sizes = call_->block().sizes(results);
    return make_if([&](Builder& builder, Values values) {
      for (const auto& [output, axis, size] : open_axes_) {
        Shape shape = values[output]->shape();
        builder.assume(equal(shape[axis], sizes[size]), "the size that this branch gives");
        shape[axis] = sizes[size];
        values[output] = ops::reshape(builder, values[output], shape);
      }
      return values;
    });
  }

 private:
  // An axis on which the branches differ. Those that differ in the same way share a size.
  struct OpenAxis {
    std::size_t output;
    std::int64_t axis;
    std::size_t size;
  };

  Values make_if(const std::function<Values(Builder&, Values)>& to_yield) {
    Branch first(*call_, *then_graph_);
    Branch second(*call_, *else_graph_);
    if (open_axes_.empty()) {
      find_open_axes(first.outputs, second.outputs);
    }
    const auto finish = [&](Branch& branch) {
      return branch.block.finish(to_yield(branch.block.builder(), as_tensors(branch.outputs)));
    };
    std::unique_ptr<Graph> then_region = finish(first);
    return ops::if_else(call_->builder(), condition_, std::move(then_region), finish(second));
  }

  void find_open_axes(const Operands& first, const Operands& second) {
    std::vector<std::pair<Dim, Dim>> sizes;
    for (std::size_t output = 0; output < first.size(); ++output) {
      if (!have_one_kind(first[output], second[output])) {
        call_->block().want_inputs_behind(condition_);
        fail("branches that do not give tensors of one rank are not supported (output {})", output);
      }
      for (std::int64_t axis = 0; axis < as_tensor(first[output])->rank(); ++axis) {
        const std::pair pair(as_tensor(first[output])->dim(axis),
                             as_tensor(second[output])->dim(axis));
        if (pair.first != pair.second) {
          const std::size_t size = std::ranges::find(sizes, pair) - sizes.begin();
          sizes.resize(std::max(sizes.size(), size + 1), pair);
          open_axes_.push_back({.output = output, .axis = axis, .size = size});
        }
      }
    }
  }

  Values open_sizes(Builder& builder, const Values& values) const {
    Values sizes;
    for (const auto& [output, axis, size] : open_axes_) {
      if (size == sizes.size()) {
        sizes.push_back(ops::dims(builder, {values[output]->dim(axis)}, {}));
      }
    }
    return sizes;
  }

  Call* call_;
  Value* condition_;
  Subgraph then_graph_;
  Subgraph else_graph_;
  std::vector<OpenAxis> open_axes_;
};

Operands if_else(Call& call) {
  Value* condition = as_scalar(call.builder(), call.input(0));
  require(condition->dtype() == DType::kBool, "the condition must be a bool, not {}",
          condition->dtype());
  const auto then_branch = call.get<Subgraph>("then_branch");
  const auto else_branch = call.get<Subgraph>("else_branch");
  require(then_branch->outputs.size() == else_branch->outputs.size(),
          "the branches have {} and {} outputs", then_branch->outputs.size(),
          else_branch->outputs.size());

  const std::optional<std::vector<Dim>> known = contents_of(condition);
  if (known && known->front().is_constant()) {
    return call.translate(call.block(), known->front() == 0 ? *else_branch : *then_branch);
  }
  const auto explain = [&] {
    return known && !call.block().is_computed(known->front())
               ? fmt::format("its condition is {}, which --dim can settle", known->front())
               : "its condition is computed when the model runs";
  };
  return as_operands(with_context(
      explain, [&] { return Branching(call, condition, then_branch, else_branch).translate(); }));
}

constexpr auto kConverters = std::to_array<Converter>({
    {"Dropout", dropout},
    {"Identity", identity},
    {"If", if_else},
    {"Optional", optional},
    {"OptionalGetElement", identity},
    {"OptionalHasElement", optional_has_element},
});

}  // namespace

Converters control_converters() { return kConverters; }

}  // namespace mxc::from_onnx
