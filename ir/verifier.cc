#include "ir/verifier.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "ir/inference.h"
#include "ir/ops/control.h"
#include "ir/ops/dynamic.h"

namespace mxc {
namespace {

void check_names(const std::vector<std::string>& names, std::size_t count, std::string_view what) {
  require(names.size() == count, "there are {} {}s, but {} names", count, what, names.size());
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    require(seen.insert(name).second, "two {}s are named {}", what, quote(name));
  }
}

class Verifier {
 public:
  explicit Verifier(const Graph& outermost) {
    for (const Value* input : outermost.arguments()) {
      for (const Dim& dim : input->shape()) {
        if (const Symbol* symbol = dim.symbol()) {
          require(0 <= symbol->range.low && symbol->range.low <= symbol->range.high,
                  "the dimension {} has no possible size", dim);
          symbols_.emplace(symbol->name, symbol->range);
        }
      }
    }
  }

  // Values defined at a depth below `floor` are out of reach, behind an isolated op.
  void check(const Graph& graph, int depth, int floor) {
    require(depth <= kMaxRegionDepth, "regions nest deeper than {}", kMaxRegionDepth);
    for (const Guard& guard : graph.guards()) {
      check_symbols(guard.condition.left);
      check_symbols(guard.condition.right);
    }
    Values defined = graph.arguments();
    for (const Value* argument : defined) {
      for (const Dim& dim : argument->shape()) {
        require(dim.bounds().high >= 0, "an argument of type {} has a negative size",
                argument->type());
        check_symbols(dim);
      }
      visible_[argument] = {.depth = depth};
    }
    const Values& results = graph.results();
    for (const Node& node : graph) {
      with_context([&] { return describe(node); },
                   [&] {
                     require(!node.is(ops::kYield) || &node.operands() == &results,
                             "does not end its graph");
                     check(node, depth, floor);
                   });
      for (Value* result : node.results()) {
        visible_[result] = {.depth = depth};
        defined.push_back(result);
      }
    }
    for (const Value* value : defined) {
      require(visible_.at(value).uses == value->uses().size(),
              "a value of type {} has a use outside its graph", value->type());
      visible_.erase(value);
    }
  }

 private:
  struct Definition {
    int depth = 0;
    std::size_t uses = 0;
  };

  void check(const Node& node, int depth, int floor) {
    for (const Value* operand : node.operands()) {
      if (operand != nullptr) {
        const auto found = visible_.find(operand);
        require(found != visible_.end(), "uses a value that is not defined before it");
        require(found->second.depth >= floor, "uses a value from outside an isolated region");
        ++found->second.uses;
      }
    }
    if (node.is(ops::kBind)) {
      declare(node.get(attr::kSymbols));
    }
    for (const NamedAttribute& attribute : node.attributes()) {
      for (const Dim& dim : dims_in(attribute.value)) {
        check_symbols(dim);
      }
    }
    const std::size_t bound_outside = bound_.size();
    for (const std::unique_ptr<Graph>& region : node.regions()) {
      check(*region, depth + 1, node.op().traits.isolated ? depth + 1 : floor);
      if (!node.is(ops::kBind)) {
        end_scope(node, bound_outside);
      }
    }
    check_types(node);
  }

  void declare(const Shape& symbols) {
    for (const Dim& dim : symbols) {
      const auto& [name, range] = *dim.symbol();
      require(0 <= range.low && range.low <= range.high, "the dimension {} has no possible size",
              dim);
      require(symbols_.emplace(name, range).second, "the dimension {} has a value already", dim);
      require(ever_bound_.emplace(name, range).first->second == range,
              "the dimension {} has two ranges", dim);
      bound_.push_back(name);
    }
  }

  // Forgets the symbols that were bound in a region of `owner`.
  void end_scope(const Node& owner, std::size_t bound_outside) {
    for (; bound_.size() > bound_outside; bound_.pop_back()) {
      for (const Value* result : owner.results()) {
        SymbolRanges mentioned;
        for (const Dim& dim : result->shape()) {
          dim.collect_symbols(mentioned);
        }
        require(!mentioned.contains(bound_.back()),
                "gives a {}, whose size is known only inside it", result->type());
      }
      symbols_.erase(bound_.back());
    }
  }

  static void check_types(const Node& node) {
    Inference inference(node.op(), node.operands(), node.attributes(), node.regions());
    require(std::ranges::equal(node.op().infer(inference), node.results(), {}, {}, &Value::type),
            "has other result types than its operands give");
    for (const Inference::Assumption& assumption : inference.assumptions()) {
      require(node.graph().knows(assumption.condition), "needs {}, but nothing guards {}",
              assumption.reason, assumption.condition);
    }
  }

  void check_symbols(const Dim& dim) const {
    for (const Dim::Term& term : dim.terms()) {
      for (const Dim::AtomPointer& atom : term.factors) {
        if (atom->kind != Dim::Atom::Kind::kSymbol) {
          check_symbols(atom->left);
          check_symbols(atom->right);
          continue;
        }
        const auto found = symbols_.find(atom->symbol.name);
        require(found != symbols_.end(), "no input gives the dimension {} a value", atom->text);
        require(found->second == atom->symbol.range, "the dimension {} has two ranges", atom->text);
      }
    }
  }

  SymbolRanges symbols_;            // Those that have a value here.
  std::vector<std::string> bound_;  // Those of them that a `bind` gave, in order.
  SymbolRanges ever_bound_;
  std::unordered_map<const Value*, Definition> visible_;
};

}  // namespace

void verify(const Module& module) {
  const Graph& graph = *module.graph;
  check_names(module.input_names, graph.arguments().size(), "input");
  check_names(module.output_names, graph.results().size(), "output");
  Verifier(graph).check(graph, 0, 0);
}

}  // namespace mxc
