// The Python expressions of an archive: sympy's spelling of sizes, and the code of guards.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/torch/graph/numbers.h"

namespace mxc::from_torch {

struct Expression {
  enum class Kind : std::uint8_t {
    kLiteral,
    kSymbol,  // Symbol('s7', integer=True) has the path {"s7"}.
    kPath,    // L['x'].size()[0] has the path {"L", "x", "size", "()", "0"}.
    kCall,    // Of a function or an operator, by its name in graph/numbers.h.
  };

  // Visits the symbols and paths.
  void for_each_variable(const std::function<void(const Expression&)>& visit) const;

  Kind kind = Kind::kLiteral;
  Scalar literal;
  std::vector<std::string> path;
  std::string function;
  std::vector<Expression> operands;
};

Expression parse_expression(std::string_view text);

// `look_up` gives the values of symbols and paths.
Number evaluate(Builder& builder, const Expression& expression,
                const std::function<Number(const Expression&)>& look_up);

}  // namespace mxc::from_torch
