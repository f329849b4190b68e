#include "frontends/common/settling.h"

#include <exception>

#include "ir/contract.h"
#include "ir/verifier.h"

namespace mxc {
namespace {

// Real models settle in two or three rounds. Stopping early only leaves some guards in place.
constexpr int kMaxRounds = 16;

}  // namespace

Module translate_until_settled(Types inputs, const std::function<void(Module&)>& translate) {
  for (int round = 1;; ++round) {
    Module module;
    for (const TensorType& type : inputs) {
      module.graph->add_argument(type);
    }
    std::exception_ptr failure;
    try {
      translate(module);
    } catch (const Error&) {
      failure = std::current_exception();
    }
    const Substitution facts = solve_guards(*module.graph);
    if (facts.empty() || round == kMaxRounds) {
      if (failure) {
        std::rethrow_exception(failure);
      }
      erase_dead_nodes(*module.graph);
      verify(module);
      return module;
    }
    for (TensorType& type : inputs) {
      type.shape = substitute(type.shape, facts);
    }
  }
}

}  // namespace mxc
