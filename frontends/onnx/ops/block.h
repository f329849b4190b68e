// A graph that is being translated, and the sizes that it computes while running.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "frontends/common/expansion.h"
#include "frontends/onnx/ops/integer_tracer.h"
#include "ir/ops/dynamic.h"

namespace mxc::from_onnx {

// Inputs of the model, by their positions.
using InputSet = std::set<std::size_t>;

// The model's graph, or a region. Binding a size moves the builder, so hold that by reference.
class Block {
 public:
  // `wanted` collects the inputs whose values would get a failed translation further.
  Block(Graph& model, InputSet& wanted);
  // A region of a node that is about to be appended to `outer`.
  explicit Block(Block& outer, const Types& arguments = {});

  Builder& builder() { return builder_; }
  const Values& arguments() const { return graph_->arguments(); }

  // Yields the results. Returns the region, or null for the model's graph.
  std::unique_ptr<Graph> finish(Values results);

  // `value`, or a `dims` in its place if its elements follow from sizes that are bound.
  Value* refresh(Value* value);
  // The elements of a small integer tensor as i64 scalars, which may be negative. Each is a `dims`
  // or a constant if it follows from known sizes and from numbers that are never negative.
  Values elements(Value* integers);
  // The elements of a small integer tensor as sizes. A run in which one is negative fails.
  Shape sizes(Value* integers);
  // The same for tensors of one element each, which share one `bind`.
  Shape sizes(const Values& scalars);

  // Whether the type has a size that this region computes.
  bool has_own_size(const TensorType& type) const;
  // Whether any block computes a symbol of the dimension.
  bool is_computed(const Dim& dim) const;

  // If small inputs of the model decide it, notes them as wanted.
  void want_inputs_behind(const Value* value);
  void want_inputs_behind(const Dim& dim);

 private:
  // What the blocks of one model share.
  struct Ledger {
    const Graph* model = nullptr;
    InputSet* wanted = nullptr;
    Expansion expansion;
    SymbolRanges input_symbols;
    // For each computed symbol, the small inputs that decide it, if there are such.
    std::map<std::string, InputSet, std::less<>> computed;
  };

  Shape sizes_of(const std::vector<Element>& elements);
  void bind(const std::vector<Element>& elements);
  Symbol make_symbol(const Value* source);
  InputSet inputs_behind(const Value* value) const;
  bool add_inputs_behind(const Dim& dim, InputSet& inputs) const;

  std::shared_ptr<Ledger> ledger_;
  std::unique_ptr<Graph> region_;
  Graph* graph_;
  Builder builder_;
  ops::SizeBinder binder_{builder_};
  IntegerTracer tracer_;
  std::set<std::string, std::less<>> own_symbols_;
};

}  // namespace mxc::from_onnx
