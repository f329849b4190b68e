// Follows the axes of an attention into the values that it is computed from, however those are
// transposed, flattened and tiled.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "ir/builder.h"

namespace mxc {

// kDepth runs along one query or key, and kRow along a table of positions.
enum class Role : std::uint8_t { kBatch, kHead, kQuery, kKey, kDepth, kRow };

// A value, and what each of its axes counts. It is the same all along a role that it lacks.
struct Placed {
  struct Part {
    bool operator==(const Part&) const = default;

    Role role = Role::kBatch;
    Dim size;
  };
  // What one axis merges, outermost first. Nothing has the size 1.
  using Parts = std::vector<Part>;

  bool operator==(const Placed&) const = default;
  // The parts of all axes, in the order of the elements.
  Parts parts() const;
  bool has(Role role) const;
  // Whether it has an element for each query and key.
  bool is_dense() const { return has(Role::kQuery) && has(Role::kKey); }

  Value* value = nullptr;
  std::vector<Parts> axes;
};

// The axes of `value` have the last of the roles, one each.
Placed place(Value* value, std::initializer_list<Role> roles);
// For a value that broadcasts to [batch, heads, queries, keys].
Placed place_in_scores(Value* value);
// `value` broadcasts to a tensor with these axes. Nothing if the way in which is not proved.
std::optional<Placed> place_under(Value* value, const std::vector<Placed::Parts>& axes);
// For a result of an elementwise op.
std::optional<Placed> operand_of(const Placed& result, std::size_t index);
Placed::Parts axis_of(Role role, const Dim& size);

// A tensor that is `factor` times another one, apart from its arrangement.
struct ScaledSource {
  Placed placed;
  double factor = 1;
  std::vector<Node*> path;  // The nodes between the two, outermost first.
};
// Looks through reshapes, transposes and broadcasts.
Placed below_views(Placed placed);
// Looks through scalar factors of floats, too.
ScaledSource source_of(Placed placed);

// The value with one axis for each of the roles, of size 1 where it lacks that. Null if it has
// another role.
Value* arrange(Builder& builder, const Placed& placed, std::initializer_list<Role> roles);
Value* arrange_as_scores(Builder& builder, const Placed& placed);

// A bool tensor or its negation.
struct Literal {
  bool operator==(const Literal&) const = default;

  Placed placed;
  bool is_negated = false;
};
// Literals that all hold exactly where `whole` does. Only dense ones are taken apart.
std::vector<Literal> conjuncts_of(const Literal& whole);
// `mask`, which may be null, and the literal, in a shape that broadcasts to the scores.
Value* conjoin(Builder& builder, Value* mask, const Literal& literal);

}  // namespace mxc
