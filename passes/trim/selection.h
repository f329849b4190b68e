// The ways in which a node reads only some rows of a value.
#pragma once

#include <cstdint>
#include <optional>

#include "ir/builder.h"

namespace mxc {

// A choice of rows along one axis, or along a batch axis and one more.
struct Selection {
  enum class Kind : std::uint8_t {
    kSlice,            // x[start + i · step]
    kGather,           // x[indices[i]]
    kInEachSequence,   // x[b, indices[b, i]]
    kAcrossSequences,  // x[r / S, r % S] for r = indices[b, i], where x is [B, S, ...]
  };

  bool operator==(const Selection&) const = default;

  // Whether it can be expected to leave out many of the rows.
  bool is_narrow() const;

  // Takes these rows from `x`, which has them on `axes`, stretched or not. Of two axes, the first
  // is 0; across sequences, the second is 1.
  Value* take(Builder& builder, Value* x, const Axes& axes) const;
  // The same for an operand of `node`, with the axes that `operand_axes` gives for it. One that is
  // absent or the same for all of the rows is returned as it is.
  Value* take_operand(Builder& builder, const Node& node, Value* x, Axes axes) const;
  // `shape` with the rows on `axes` taken.
  Shape shape_after(Shape shape, const Axes& axes) const;

  Kind kind = Kind::kSlice;
  Shape from;   // The size of each axis, before
  Shape sizes;  // and after.
  Dim start = 0;
  std::int64_t step = 1;
  Value* indices = nullptr;  // Of any shape, with one element for each row taken.
};

// The reader's result has the elements of the rows that `selection` takes along `axes`.
struct Reading {
  Node* reader = nullptr;
  Axes axes;
  Selection selection;
};

// The reader is the user, or else the one user of a reshape that joins the first two axes.
std::optional<Reading> reading_of(const Use& use);

}  // namespace mxc
