#include "ir/text/syntax.h"

#include <algorithm>

#include "ir/ops/registry.h"

namespace mxc::text {

const Op& read_op(Scanner& scanner) {
  const std::string_view name = scanner.op_name();
  if (const Op* op = ops::find(name)) {
    return *op;
  }
  if (const std::size_t dot = name.find('.'); dot != std::string_view::npos) {
    fail("there is no op {}; load the plug-in {} with --plugin", quote(name),
         quote(name.substr(0, dot)));
  }
  fail("there is no op {}", quote(name));
}

const AttributeInfo& read_key(Scanner& scanner, const Op& op) {
  const std::string_view name = scanner.word();
  const auto spec =
      std::ranges::find(op.attributes, name, [](const AttributeSpec& s) { return s.key->name; });
  require(spec != op.attributes.end(), "{} has no attribute {}", op.name, name);
  return *spec->key;
}

void read_version(Scanner& scanner, std::int64_t newest) {
  const std::int64_t version = scanner.integer();
  require(version >= 1 && version <= newest,
          "the text has format version {}, but this mxc reads up to {}; use a newer mxc", version,
          newest);
}

}  // namespace mxc::text
