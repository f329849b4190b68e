// Whether a rewrite changed what a graph computes. docs/workbench.md states the criterion.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "ir/module.h"

namespace mxc::rule_check {

struct Verdict {
  enum class Kind : std::uint8_t {
    kNotCompared,  // The source refuses the inputs, or its results have no elements.
    kSame,         // But for rounding, the sign of a zero, or an overflow in the source.
    // The inputs are extreme, and the rewritten graph leaves its type's range where the source does
    // not; or both are spoilt by an infinity, but not in the same way.
    kOutOfRange,
    kDifferent,
  };

  Kind kind = Kind::kNotCompared;
  std::string difference;
  Tensors before;
  Tensors after;  // None if the rewritten graph fails.
};

// Runs both on the interpreter. The same arguments always get the same verdict.
Verdict judge(const Module& source, const Module& rewritten, std::span<const Tensor> inputs);

// One element, with the digits that tell it from its neighbours.
std::string element_text(const Tensor& tensor, std::int64_t offset);

}  // namespace mxc::rule_check
