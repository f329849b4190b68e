// A plug-in that describes itself wrongly, in the way that is asked for.
#include <mxc/plugin.h>

#include <array>
#include <exception>

#include "test/plugin/fault.h"

using mxc::testing::has_fault;

namespace {

void throw_through_c(const mxc_host* /*host*/, mxc_call* /*call*/, void* /*data*/) {
  throw std::exception();
}

// As a later release's header may have it.
struct LongerPlugin {
  mxc_plugin known;
  int64_t later;
};

constexpr mxc_function kFunction{.run = throw_through_c};

mxc_op op{.size = sizeof op, .name = "op", .type_rule = kFunction, .evaluate = kFunction};
mxc_kernel kernel{
    .size = sizeof kernel, .op = "scaled-difference", .target = MXC_TARGET_CPU, .run = kFunction};
const std::array<const mxc_op*, 2> kOps{&op, &op};
const std::array<const mxc_kernel*, 2> kKernels{&kernel, &kernel};
LongerPlugin longer{.known = {.size = sizeof longer,
                              .abi = MXC_PLUGIN_ABI,
                              .name = "malformed",
                              .version = "1",
                              .rules = mxc::testing::kScaledDifferenceRule,
                              .ops = kOps.data(),
                              .op_count = 1,
                              .kernels = kKernels.data(),
                              .kernel_count = 1}};

template <typename Field, typename Value>
void set_if(std::string_view fault, Field& field, Value value) {
  if (has_fault(fault)) {
    field = value;
  }
}

}  // namespace

const mxc_plugin* mxc_plugin_entry(int64_t host_abi) {
  mxc_plugin& plugin = longer.known;
  set_if("newer", plugin.abi, host_abi + 1);
  set_if("later-field", longer.later, 1);
  set_if("no-size", plugin.size, 0);
  set_if("bad-name", plugin.name, "a.b");
  set_if("bad-version", plugin.version, "1 0");
  set_if("bad-rules", plugin.rules, "mxrules 1\nfusion ?");
  set_if("two-ops", plugin.op_count, 2);
  set_if("two-kernels", plugin.kernel_count, 2);
  set_if("null-list", plugin.ops, nullptr);
  set_if("no-type-rule", op.type_rule.run, nullptr);
  set_if("no-meaning", op.evaluate.run, nullptr);
  set_if("no-run", kernel.run.run, nullptr);
  set_if("no-target", kernel.target, 0);
  set_if("later-flag", kernel.flags, 2);
  return has_fault("null") ? nullptr : &plugin;
}
