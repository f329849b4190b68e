#include "passes/rewrite/driver.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ir/ops/control.h"
#include "passes/rewrite/lineage.h"
#include "passes/rewrite/search.h"

namespace mxc {
namespace {

// A covered node, other than the root, whose result something outside the match uses.
const Node* find_escape(const Match& match) {
  const std::span<Node* const> covered = match.covered();
  const auto is_outside = [&](const Use& use) {
    return std::ranges::find(covered, use.user) == covered.end();
  };
  const auto found = std::ranges::find_if(covered, [&](const Node* node) {
    return node != &match.root() && std::ranges::any_of(node->result()->uses(), is_outside);
  });
  return found == covered.end() ? nullptr : *found;
}

// Erases `node` if it is unused, and then whatever only it kept alive. Returns all that it erased.
std::unordered_set<const Node*> erase_unused(Node& node) {
  std::unordered_set<const Node*> erased;
  for (std::vector<Node*> pending{&node}; !pending.empty();) {
    Node* candidate = pending.back();
    pending.pop_back();
    if (candidate == nullptr || erased.contains(candidate) || !candidate->is_unused()) {
      continue;
    }
    for (const Value* input : inputs_of(*candidate)) {
      pending.push_back(input->producer());
    }
    erased.insert(candidate);
    candidate->graph().erase(*candidate);
  }
  return erased;
}

// One try at building a replacement. Unless it is committed, it leaves the graph as it was.
class Attempt {
 public:
  Attempt(const Rule& rule, Match match)
      : rule_(&rule), match_(std::move(match)), guards_(graph().guards().size()) {}
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() { take_back(); }

  const std::string& refusal() const { return match_.refusal(); }
  std::span<Node* const> created() const { return created_; }

  // The root, and then the other covered nodes, each once.
  std::vector<const Node*> nodes() const {
    std::vector<const Node*> nodes{&match_.root()};
    for (const Node* node : match_.covered()) {
      if (std::ranges::find(nodes, node) == nodes.end()) {
        nodes.push_back(node);
      }
    }
    return nodes;
  }

  bool is_built() const { return replacement_ != nullptr; }

  bool build() {
    replacement_ = checked_replacement();
    if (!is_built()) {
      take_back();
    }
    return is_built();
  }

  // Returns the node at which the sweep goes on: the first new one, so that it too gets its turn.
  Node* commit() {
    is_settled_ = true;
    Node& root = match_.root();
    Node* resume = root.next();
    if (rule_->kind == Rule::Kind::kFusion) {
      name_created_nodes();
    }
    root.result()->replace_uses_with(replacement_);
    const std::unordered_set<const Node*> erased = erase_unused(root);
    for (Node* node : std::views::reverse(created_)) {
      resume = erased.contains(node) ? resume : node;
    }
    return resume;
  }

 private:
  Graph& graph() const { return match_.root().graph(); }

  void take_back() {
    if (std::exchange(is_settled_, true)) {
      return;
    }
    for (Node* node : std::views::reverse(created_)) {
      if (node->is_unused()) {
        graph().erase(*node);
      }
    }
    graph().drop_guards_from(guards_);
  }

  Value* checked_replacement() {
    for (const Rule::Requirement& requirement : rule_->requirements) {
      if (!requirement.holds(match_)) {
        return match_.refuse(requirement.refusal);
      }
    }
    Value* value = build_unless_refused();
    const Value* old = match_.root().result();
    if (value == nullptr || value == old) {
      return nullptr;
    }
    if (value->type() != old->type()) {
      return match_.refuse(
          fmt::format("the result would be {}, not {}", value->type(), old->type()));
    }
    if (graph().guards().size() > guards_) {
      return match_.refuse(fmt::format("{} is not proved", graph().guards().back().condition));
    }
    if (const Node* escape = rule_->kind == Rule::Kind::kFusion ? find_escape(match_) : nullptr) {
      return match_.refuse(fmt::format("the result of {} is used elsewhere", describe(*escape)));
    }
    return value;
  }

  // An op's type rule may turn down what the rule asks of it.
  Value* build_unless_refused() {
    Builder builder = Builder::before(match_.root());
    builder.set_origin(rule_->kind == Rule::Kind::kFusion ? Origin() : match_.root().origin());
    builder.observe([this](Node& node) { created_.push_back(&node); });
    try {
      return rule_->replacement(match_, builder);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInput) {
        throw;
      }
      return match_.refuse(error.what());
    }
  }

  void name_created_nodes() const {
    Origin origin;
    for (const Node* node : std::views::reverse(match_.covered())) {
      origin.merge(node->origin());
    }
    for (Node* node : created_) {
      if (!node->operands().empty()) {
        node->merge_origin(origin);
      }
    }
  }

  const Rule* rule_;
  Match match_;
  std::size_t guards_;
  std::vector<Node*> created_;
  Value* replacement_ = nullptr;
  bool is_settled_ = false;  // Committed, or taken back.
};

// The attempt that succeeded; or else the first that says why it did not; or null without a match.
std::unique_ptr<Attempt> best_attempt(const Rule& rule, Node& root) {
  std::unique_ptr<Attempt> best;
  const auto accept = [&](const Match& match) {
    auto attempt = std::make_unique<Attempt>(rule, match);
    if (attempt->build() || best == nullptr || best->refusal().empty()) {
      best = std::move(attempt);
    }
    return best->is_built();
  };
  with_context([&] { return fmt::format("the rule {} at {}", quote(rule.name), describe(root)); },
               [&] { search(rule.pattern, root, accept); });
  return best;
}

class Driver {
 public:
  Driver(const Graph& graph, const Rules& rules, RewriteLog& log)
      : rules_(&rules), log_(&log), lineage_(graph) {}

  std::int64_t rewrites() const { return rewrites_; }
  // Those of the latest sweep only: an earlier near miss may have been rewritten since.
  const std::vector<RewriteLog::Refusal>& refusals() const { return refusals_; }

  // Returns whether anything changed.
  bool sweep(Graph& graph) {
    const std::int64_t before = rewrites_;
    refusals_.clear();
    visit(graph);
    return rewrites_ > before;
  }

 private:
  void visit(Graph& graph) {
    for (Node* node = graph.first(); node != nullptr;) {
      // The rule that made a fusion would find its pattern again in the body.
      if (!ops::is_fusion(node->op())) {
        for (const std::unique_ptr<Graph>& region : node->regions()) {
          visit(*region);
        }
      }
      node = visit(*node);
    }
  }

  // Returns the node to visit next.
  Node* visit(Node& node) {
    Node* next = node.next();
    if (node.is_unused()) {
      erase_unused(node);
      return next;
    }
    if (node.results().size() != 1) {
      return next;
    }
    for (const Rule* rule : rules_for(node.op())) {
      if (Node* resume = apply(*rule, node)) {
        ++rewrites_;
        log_->count(rule->name);
        return resume;
      }
    }
    return next;
  }

  Node* apply(const Rule& rule, Node& root) {
    const std::unique_ptr<Attempt> attempt = best_attempt(rule, root);
    if (attempt == nullptr) {
      return nullptr;
    }
    if (!attempt->is_built()) {
      if (rule.kind == Rule::Kind::kFusion && !attempt->refusal().empty()) {
        refusals_.push_back(
            {.rule = rule.name, .node = describe(root), .reason = attempt->refusal()});
      }
      return nullptr;
    }
    if (!log_->allows(rule.name, attempt->nodes())) {
      return nullptr;
    }
    lineage_.record(rule.name, root, attempt->created());
    return attempt->commit();
  }

  const std::vector<const Rule*>& rules_for(const Op& op) {
    const auto [entry, is_new] = by_op_.try_emplace(&op);
    for (std::size_t i = 0; is_new && i < rules_->size(); ++i) {
      if ((*rules_)[i].pattern.may_match(op)) {
        entry->second.push_back(&(*rules_)[i]);
      }
    }
    return entry->second;
  }

  const Rules* rules_;
  RewriteLog* log_;
  Lineage lineage_;
  std::int64_t rewrites_ = 0;
  std::unordered_map<const Op*, std::vector<const Rule*>> by_op_;
  std::vector<RewriteLog::Refusal> refusals_;
};

}  // namespace

std::int64_t apply_rules(Graph& graph, const Rules& rules, RewriteLog& log) {
  // A dead user would make a value look as if it escaped.
  erase_dead_nodes(graph);
  Driver driver(graph, rules, log);
  while (driver.sweep(graph)) {
  }
  log.refusals.insert(driver.refusals().begin(), driver.refusals().end());
  return driver.rewrites();
}

Trial try_rule(const Rule& rule, Node& root) {
  const std::unique_ptr<Attempt> attempt = best_attempt(rule, root);
  if (attempt == nullptr) {
    return {};
  }
  return {.nodes = attempt->nodes(), .applies = attempt->is_built(), .refusal = attempt->refusal()};
}

}  // namespace mxc
