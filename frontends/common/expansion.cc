#include "frontends/common/expansion.h"

#include "ir/ops/source.h"

namespace mxc {

void Expansion::watch(Builder& builder) const {
  builder.observe([sums = sums_](const Node& node) {
    sums->nodes.add(1);
    // Each node has its own copy of its names, which grow with the calls around it.
    for (const std::string& name : node.origin().names()) {
      sums->bytes.add(std::ssize(name));
    }
    // Only small constants are folded during a translation. The others are the file's.
    if (node.is(ops::kConstant) && node.get(attr::kValue).is_small()) {
      sums->bytes.add(node.get(attr::kValue).byte_size());
    }
  });
}

}  // namespace mxc
