#include "ir/ops/op_set.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <tuple>

namespace mxc::ops {
namespace {

// A list that only grows, at its front. Reading it takes no lock, so a forked child can.
struct Link {
  const OpSet* set;
  const Link* next;
};
constinit std::atomic<const Link*> newest = nullptr;

const OpSet* find_from(const Link* link, std::string_view name) {
  while (link != nullptr && link->set->name != name) {
    link = link->next;
  }
  return link != nullptr ? link->set : nullptr;
}

}  // namespace

bool AddedOp::has_kernel_for(std::string_view target) const {
  return std::ranges::find(targets, target) != targets.end();
}

const AddedOp* OpSet::find(std::string_view short_name) const {
  const auto found = std::ranges::find(ops, short_name, &AddedOp::short_name);
  return found != ops.end() ? &*found : nullptr;
}

void add_op_set(const OpSet& set) {
  auto link = std::make_unique<Link>(Link{.set = &set, .next = newest.load()});
  do {
    if (const OpSet* other = find_from(link->next, set.name)) {
      fail("a plug-in named {} is loaded already, from {}", quote(set.name), quote(other->file));
    }
  } while (!newest.compare_exchange_weak(link->next, link.get()));
  std::ignore = link.release();
}

const OpSet* find_op_set(std::string_view name) { return find_from(newest.load(), name); }

const OpSet* op_set_of(const Op& op) {
  const std::size_t dot = op.name.rfind('.');
  return dot != std::string_view::npos ? find_op_set(op.name.substr(0, dot)) : nullptr;
}

const Op* find_by_onnx_name(std::string_view name) {
  const Op* found = nullptr;
  for (const Link* link = newest.load(); link != nullptr && !name.empty(); link = link->next) {
    for (const AddedOp& added : link->set->ops) {
      if (added.onnx_name != name) {
        continue;
      }
      if (found != nullptr) {
        fail("{} and {} both stand for the ONNX op {}", found->name, added.op->name, quote(name));
      }
      found = added.op;
    }
  }
  return found;
}

}  // namespace mxc::ops
