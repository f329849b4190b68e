// Sizes and conditions that depend on the contents of tensors. Neither op is ever dead, nor is
// a node with an `assert` in its regions.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ir/builder.h"

namespace mxc::attr {
inline constexpr AttributeKey<Shape> kSymbols{"symbols"};
}  // namespace mxc::attr

namespace mxc::ops {

// bind sizes {symbols}, region: gives each fresh symbol an element of the i64 vector, which must be
// in its range, and then means its region. Only that region's guards can speak of the symbols. They
// stay bound up to the end of the `if` or loop around it, whose results cannot mention them.
extern const Op kBind;
// assert condition: raises an Error unless the one bool is true. Its origin says what is assumed.
extern const Op kAssert;

// Adds the symbols of a `bind`. Raises an Error for a size outside its symbol's range.
void bind_symbols(const Node& node, std::span<const std::int64_t> sizes, Bindings& bindings);
[[noreturn]] void fail_assertion();

// Makes no node if the condition is known to be true.
void assert_true(Builder& builder, Value* condition);

// Lets a front end go on as if a size that it has just computed were a dimension like any other.
// Each `bind` moves the builder into a new region, which takes all the rest of its graph.
class SizeBinder {
 public:
  explicit SizeBinder(Builder& builder) : builder_(&builder) {}
  SizeBinder(const SizeBinder&) = delete;
  SizeBinder& operator=(const SizeBinder&) = delete;
  ~SizeBinder();

  // `sizes` has an integer for each symbol. The names must be new to the module.
  Shape bind(Value* sizes, const std::vector<Symbol>& symbols);
  // Ends the regions, moves the builder back, and returns what stands for `results` there.
  Values finish(Values results);

 private:
  struct Open {
    Builder outer;
    Value* sizes;
    Shape symbols;
    std::unique_ptr<Graph> region;
  };

  Builder* builder_;
  std::vector<Open> open_;
};

}  // namespace mxc::ops
