// The ops that plug-ins have added to the process. Any thread may add and find them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/op.h"

namespace mxc::ops {

struct AddedOp {
  // The op is called SET.NAME, and this is NAME.
  std::string_view short_name() const { return op->name.substr(op->name.rfind('.') + 1); }
  bool has_kernel_for(std::string_view target) const;

  const Op* op = nullptr;
  std::string onnx_name;                  // "DOMAIN.TYPE", or empty for a fusion.
  std::vector<std::string_view> targets;  // Those that it has a kernel for: "cpu", "cuda".
};

// What one plug-in adds.
struct OpSet {
  // Null if there is none.
  const AddedOp* find(std::string_view short_name) const;

  std::string name;
  std::string version;
  std::string file;  // An absolute path.
  std::vector<AddedOp> ops;
};

// The set must last as long as the process. Raises an Error if its name is taken.
void add_op_set(const OpSet& set);

// Null if there is none.
const OpSet* find_op_set(std::string_view name);
// Null for an op of mxc's own.
const OpSet* op_set_of(const Op& op);
// The added op that ONNX nodes of this "DOMAIN.TYPE" are, or null.
const Op* find_by_onnx_name(std::string_view name);

}  // namespace mxc::ops
