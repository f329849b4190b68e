// Calls the pass for a precision, with the user's options and any layers excepted.
#pragma once

#include <variant>
#include <vector>

#include "compiler/options.h"
#include "passes/precision/precision.h"

namespace mxc {

using Layers = std::vector<const Node*>;

// What an error budget asks for.
struct Exceptions {
  Layers in_float;
  Layers per_token;  // In place of static scales.
};

// Raises an Error if one of --keep-float's patterns matches no node of `source`.
void require_known_nodes(const Module& source, const LoweringOptions& options);

class Lowering {
 public:
  // `module` is optimised, in f32, and outlasts this. With `for_onnx`, static scales take the form
  // that QuantizeLinear and DequantizeLinear have for TensorRT.
  Lowering(const Module& module, const CompileOptions& options, bool for_onnx);

  const Module& module() const { return *module_; }
  bool is_int8() const { return std::holds_alternative<Int8Options>(options_); }
  // Whether layers have static scales that Exceptions may replace.
  bool may_change_scales() const { return may_change_scales_; }

  // The values whose ranges the pass makes use of.
  const Values& watched() const { return watched_; }
  void set_observations(Observations observations);

  Lowered lower(const Exceptions& exceptions = {}) const;

 private:
  const Module* module_;
  std::variant<HalfOptions, Int8Options> options_;
  Values watched_;
  bool may_change_scales_ = false;
};

}  // namespace mxc
