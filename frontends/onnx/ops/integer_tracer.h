// Follows the elements of small integer tensors back to the sizes that they are computed from, so
// that a size is bound once, however a model moves it about or does arithmetic on it.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ir/builder.h"

namespace mxc::from_onnx {

struct Element {
  Value* tensor = nullptr;
  std::int64_t index = 0;  // Row-major.
};

// Whether its shape is static, with few enough elements to be traced.
bool is_short(const Value* value);

// The element that this one is a copy of.
Element source_of(Element element);

// Whether the two are computed in the same way from the same values.
bool is_same(const Element& a, const Element& b);

class IntegerTracer {
 public:
  // It also knows what `outer` does. Arithmetic on sizes may add guards to the builder's graph.
  explicit IntegerTracer(Builder& builder, const IntegerTracer* outer = nullptr)
      : builder_(&builder), outer_(outer) {}

  void record(const Element& source, const Dim& size) { bound_.emplace_back(source, size); }

  std::optional<Dim> known(const Element& element) const;

  // Adds the earliest elements from which this one follows and that are not meant to be negative.
  // Returns false, and adds nothing, if there are no such.
  bool add_natural_leaves(const Element& element, std::vector<Element>& leaves) const;

 private:
  std::optional<Dim> look_up(const Element& source) const;
  std::optional<Dim> known(const Element& element, int& budget) const;
  bool add_natural_leaves(const Element& element, std::vector<Element>& leaves, int& budget) const;

  Builder* builder_;
  const IntegerTracer* outer_;
  std::vector<std::pair<Element, Dim>> bound_;
};

}  // namespace mxc::from_onnx
