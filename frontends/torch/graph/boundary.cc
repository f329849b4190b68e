#include "frontends/torch/graph/boundary.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "frontends/torch/graph/translator.h"

namespace mxc::from_torch {
namespace {

using NameSet = std::set<std::string, std::less<>>;
// The weights that a graph sees, by their names in it.
using WeightNames = std::map<std::string, const Weight*, std::less<>>;

const std::string* name_of(const SourceArgument& argument) {
  const auto* reference = argument.as<Reference>();
  return reference == nullptr ? nullptr : &reference->name;
}

bool lists(const SourceArguments& arguments, const std::string& name) {
  return std::ranges::any_of(arguments, [&](const SourceArgument& argument) {
    return name_of(argument) != nullptr && *name_of(argument) == name;
  });
}

bool has_subgraph(const SourceNode& node) {
  return std::ranges::any_of(node.arguments, [](const SourceArgument& argument) {
    return argument.as<SourceArgument::Subgraph>() != nullptr;
  });
}

// Calls `visit(subgraph, weights)`. A subgraph's inputs are the last of its node's arguments.
template <typename Visit>
void for_each_subgraph(const SourceNode& node, const WeightNames& weights, const Visit& visit) {
  const SourceArguments operands = has_subgraph(node) ? flatten(node.arguments) : SourceArguments();
  for (const SourceArgument& argument : operands) {
    const auto* subgraph = argument.as<SourceArgument::Subgraph>();
    if (subgraph == nullptr) {
      continue;
    }
    const SourceArguments& inputs = (*subgraph)->inputs;
    WeightNames inner;
    for (std::size_t back = 1; back <= std::min(inputs.size(), operands.size()); ++back) {
      const std::string* outside = name_of(operands[operands.size() - back]);
      const std::string* inside = name_of(inputs[inputs.size() - back]);
      if (outside != nullptr && inside != nullptr && weights.contains(*outside)) {
        inner.emplace(*inside, weights.at(*outside));
      }
    }
    visit(**subgraph, inner);
  }
}

// The nodes of one call, and the values that cross its edge.
struct Cut {
  std::vector<bool> inside;  // For each node of the graph.
  std::size_t last = 0;
  CallSignature crossing;
};

class Replacer {
 public:
  Replacer(Program& program, std::string path, std::shared_ptr<const Program> replacement)
      : program_(&program), path_(std::move(path)), replacement_(std::move(replacement)) {}

  void run() {
    WeightNames weights;
    for (const auto& [name, weight] : program_->weights) {
      weights.emplace(name, &weight);
    }
    NameSet paths;
    for_each_node(program_->graph, [&](const SourceNode& node) {
      if (!node.modules.empty()) {
        paths.insert(node.modules.front().path);
      }
    });
    replace_calls(program_->graph, weights);
    require_weights_unread(program_->graph, weights);
    if (!has_weights_) {
      require_no_hidden_call();
    }
    require(calls_ > 0, "the model runs no op in such a module; its outermost modules are: {}",
            fmt::to_string(fmt::join(paths | std::views::transform(quote), ", ")));
  }

 private:
  [[noreturn]] void fail_ambiguous(const std::string& why) const {
    fail("its boundary is ambiguous: {}; export with preserve_module_call_signature=({},)", why,
         quote(path_));
  }

  const ModuleCall* call_of(const SourceNode& node) const {
    const auto found = std::ranges::find(node.modules, path_, &ModuleCall::path);
    return found == node.modules.end() ? nullptr : &*found;
  }

  // PyTorch shares the nodes that compute sizes among modules, so those that can stay outside do.
  Cut find_cut(const SourceGraph& graph, const std::string& call,
               const WeightNames& weights) const {
    Cut cut{.inside = std::vector<bool>(graph.nodes.size())};
    NameSet made;
    const auto note_output = [&](const Reference& reference) {
      if (made.contains(reference.name) && !lists(cut.crossing.outputs, reference.name)) {
        cut.crossing.outputs.push_back({.value = reference});
      }
    };
    const auto note_input = [&](const Reference& reference) {
      if (reference.tensor && !made.contains(reference.name) && !weights.contains(reference.name) &&
          !lists(cut.crossing.inputs, reference.name)) {
        cut.crossing.inputs.push_back({.value = reference});
      }
    };
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      const SourceNode& node = graph.nodes[index];
      bool reads_inside = false;
      for_each_reference(node.arguments, [&](const Reference& reference) {
        reads_inside = reads_inside || made.contains(reference.name);
      });
      const bool makes_tensor = std::ranges::any_of(node.results, record_of);
      if (call_of(node) == nullptr || call_of(node)->call != call ||
          !(makes_tensor || reads_inside)) {
        for_each_reference(node.arguments, note_output);
        continue;
      }
      cut.inside[index] = true;
      cut.last = index;
      for_each_reference(node.arguments, note_input);
      // After such a write the trace calls the input by the result's name, so the two are mixed up.
      require(!writes_in_place(node.op) || node.arguments.empty() ||
                  name_of(node.arguments.front()) == nullptr ||
                  made.contains(*name_of(node.arguments.front())),
              "its boundary is ambiguous: {} writes to the module's input", quote(node.origin()));
      for_each_reference(node.results, [&](const Reference& result) { made.insert(result.name); });
    }
    for_each_reference(graph.outputs, note_output);
    return cut;
  }

  CallSignature signature_of(const SourceGraph& graph, const std::string& call,
                             const CallSignature& crossing) const {
    const auto preserved = program_->signatures.find(call);
    if (&graph != &program_->graph || preserved == program_->signatures.end()) {
      if (crossing.inputs.size() != 1 || crossing.outputs.size() != 1 ||
          record_of(crossing.outputs.front()) == nullptr) {
        fail_ambiguous(fmt::format("{} tensors go in and {} values come out",
                                   crossing.inputs.size(), crossing.outputs.size()));
      }
      return crossing;
    }
    for (const SourceArgument& output : crossing.outputs) {
      require(lists(preserved->second.outputs, *name_of(output)),
              "its value {} is read outside it, though it does not return that",
              quote(*name_of(output)));
    }
    for (const SourceArgument& output : preserved->second.outputs) {
      require(name_of(output) == nullptr || !lists(preserved->second.inputs, *name_of(output)),
              "its boundary is ambiguous: it returns one of its inputs");
    }
    return preserved->second;
  }

  // Whether nothing but the program's outputs reads the values.
  bool are_final(const SourceGraph& graph, const Cut& cut, const SourceArguments& values) const {
    bool is_read = &graph != &program_->graph;
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      for_each_reference(graph.nodes[index].arguments, [&](const Reference& reference) {
        is_read = is_read || (!cut.inside[index] && lists(values, reference.name));
      });
    }
    return !is_read;
  }

  void note_removed(const SourceNode& node, const WeightNames& weights) {
    if (std::ranges::any_of(node.results, record_of)) {
      ops_.insert(node.op);
    }
    for_each_reference(node.arguments, [&](const Reference& reference) {
      const auto found = weights.find(reference.name);
      has_weights_ = has_weights_ || (found != weights.end() && is_own(*found->second));
    });
  }

  void replace_call(SourceGraph& graph, const std::string& call, const WeightNames& weights) {
    const Cut cut = find_cut(graph, call, weights);
    if (std::ranges::count(cut.inside, true) == 0) {
      return;
    }
    const auto [inputs, outputs] = signature_of(graph, call, cut.crossing);
    SourceNode caller{.name = path_,
                      .op = "the replacement of",
                      .arguments = inputs,
                      .results = outputs,
                      .replacement = replacement_,
                      .may_resize = are_final(graph, cut, outputs)};
    for (const ModuleCall& module : graph.nodes[cut.last].modules) {
      if (module.path == path_) {
        break;
      }
      caller.modules.push_back(module);
    }
    std::vector<SourceNode> kept;
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      if (cut.inside[index]) {
        note_removed(graph.nodes[index], weights);
      } else {
        kept.push_back(std::move(graph.nodes[index]));
      }
      if (index == cut.last) {
        kept.push_back(caller);
      }
    }
    graph.nodes = std::move(kept);
    ++calls_;
  }

  void replace_calls(SourceGraph& graph, const WeightNames& weights) {
    NameSet calls;
    for (const SourceNode& node : graph.nodes) {
      if (const ModuleCall* call = call_of(node)) {
        calls.insert(call->call);
      }
    }
    for (const std::string& call : calls) {
      replace_call(graph, call, weights);
    }
    mark_wanted_results(graph);
    for (const SourceNode& node : graph.nodes) {
      for_each_subgraph(node, weights, [&](SourceGraph& subgraph, const WeightNames& inner) {
        replace_calls(subgraph, inner);
      });
    }
  }

  // A tied weight also belongs to another module, which keeps it.
  bool is_own(const Weight& weight) const {
    return std::ranges::all_of(std::views::values(program_->weights), [&](const Weight& other) {
      return other.value.identity() != weight.value.identity() ||
             other.path.starts_with(path_ + '.');
    });
  }

  // Such a use would keep the old weight, where the model in PyTorch would have the new one.
  void require_weights_unread(const SourceGraph& graph, const WeightNames& weights) const {
    for (const SourceNode& node : graph.nodes) {
      for_each_subgraph(node, weights, [&](const SourceGraph& subgraph, const WeightNames& inner) {
        require_weights_unread(subgraph, inner);
      });
      if (has_subgraph(node)) {
        continue;
      }
      for_each_reference(node.arguments, [&](const Reference& reference) {
        if (const auto found = weights.find(reference.name);
            found != weights.end() && is_own(*found->second)) {
          fail("its boundary is ambiguous: {} reads its {} from outside", quote(node.origin()),
               quote(found->second->path));
        }
      });
    }
  }

  // PyTorch may not record which modules run in a branch or a loop. Without weights to give a call
  // away, any of the module's ops there may be one.
  void require_no_hidden_call() const {
    const auto check = [&](const SourceNode& node) {
      require(!node.modules.empty() || !ops_.contains(node.op),
              "its boundary is ambiguous: {}, in a branch or a loop, may be a call of it",
              quote(node.origin()));
    };
    for_each_node(program_->graph, [&](const SourceNode& node) {
      if (!node.op.starts_with("higher_order.wrap_with_")) {
        for_each_subgraph(node, {}, [&](const SourceGraph& subgraph, const WeightNames&) {
          for_each_node(subgraph, check);
        });
      }
    });
  }

  Program* program_;
  std::string path_;
  std::shared_ptr<const Program> replacement_;
  int calls_ = 0;
  NameSet ops_;  // Those of the calls that were taken out.
  bool has_weights_ = false;
};

}  // namespace

void replace_module(Program& program, const std::string& path,
                    const std::shared_ptr<const Program>& replacement) {
  Replacer(program, path, replacement).run();
}

}  // namespace mxc::from_torch
