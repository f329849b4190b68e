// What a model takes and gives, as reports list it.
#pragma once

#include <string>
#include <vector>

#include "compiler/check/input_role.h"
#include "compiler/named_type.h"
#include "ir/module.h"

namespace mxc {

struct Contract {
  std::vector<NamedType> inputs;
  std::vector<InputRole> roles;  // One for each input.
  std::vector<NamedType> outputs;
  std::vector<std::string> frozen_inputs;
  SymbolRanges symbols;
  std::vector<Guard> guards;  // The outermost ones, which every run checks.
  // What is checked on the way, where a run gets that far: assertions, and the guards of regions.
  std::vector<std::string> assertions;
};

Contract contract_of(const Module& module);

}  // namespace mxc
