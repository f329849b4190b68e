// Computes dimensions from the inputs' shapes, and writes the ops that take them.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "frontends/onnx/write/emitter.h"

namespace mxc::to_onnx {

// Element i along the axis is the operand's element start + i · step.
struct Span {
  std::int64_t axis = 0;
  Dim start;
  Dim size;
  std::int64_t step = 1;
};

// The functions that change a shape return `x` itself where there is nothing to do, and give the
// op constants for its operands wherever those mean the same for all sizes.
class Shapes {
 public:
  explicit Shapes(Emitter& emitter) : emitter_(&emitter) {}

  // Each symbol is read from the first input that has it.
  void add_input(Wire input, const Shape& shape);
  // The symbols are the elements of the i64 vector.
  void add_computed(Wire sizes, const Shape& symbols);

  // An i64 vector.
  Wire vector(const std::vector<Dim>& elements);

  Wire reshape(Wire x, const Shape& from, const Shape& to);
  Wire broadcast(Wire x, const Shape& from, const Shape& to);
  Wire slice(Wire x, const Shape& shape, const Span& span);

 private:
  struct Source {
    Wire input;
    std::int64_t axis = 0;
    bool is_computed = false;  // The wire holds the size, in place of having it.
  };

  // These give a vector of one element.
  Wire size(const Dim& dim);
  Wire product(const Dim::Term& term);
  Wire atom(const Dim::Atom& atom);
  Wire quotient(const Dim& dividend, const Dim& divisor);

  Wire apply_to_unit_axes(const std::string& op, Wire x, const Shape& shape);

  Emitter* emitter_;
  std::map<std::string, Source, std::less<>> sources_;
};

}  // namespace mxc::to_onnx
