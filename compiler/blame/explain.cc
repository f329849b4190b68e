#include "compiler/blame/explain.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "compiler/data/names.h"
#include "compiler/optimization.h"
#include "compiler/pass_trace.h"
#include "ir/ops/control.h"
#include "passes/simplify/simplify.h"

namespace mxc {
namespace {

std::pair<NearMiss::Kind, std::size_t> nearness(const NearMiss& miss) {
  return {miss.kind, miss.matched_nodes};
}

// Rules of one pass often start alike, as the two GELUs do. At a node, the nearest has the say.
void drop_outdone_misses(PassAccount& pass) {
  std::map<std::string, std::pair<NearMiss::Kind, std::size_t>> nearest;
  for (const RuleAccount& rule : pass.rules) {
    for (const NearMiss& miss : rule.misses) {
      auto& best = nearest[format_as(miss.site)];
      best = std::max(best, nearness(miss));
    }
  }
  for (RuleAccount& rule : pass.rules) {
    std::erase_if(rule.misses, [&](const NearMiss& miss) {
      return !rule.wanted && nearness(miss) < nearest.at(format_as(miss.site));
    });
  }
}

// Two passes may have the same rule.
void drop_repeated_misses(PassAccount& pass, std::set<std::string>& told) {
  std::set<std::string> own;
  for (RuleAccount& rule : pass.rules) {
    std::erase_if(rule.misses, [&](const NearMiss& miss) {
      return told.contains(
          *own.insert(fmt::format("{} {} {}", rule.name, miss.site, miss.reason)).first);
    });
  }
  told.merge(own);
}

// A fusion is shown as one node, whatever is done to its body.
bool is_inside_fusion(RewriteLog::Nodes nodes) {
  const Node* owner = nodes.empty() ? nullptr : nodes.front()->graph().owner();
  return owner != nullptr && ops::is_fusion(owner->op());
}

// Follows the passes as they run.
class Follower {
 public:
  Follower(const ExplainJob& job, std::span<const Pass* const> passes) : job_(&job) {
    const Rules simplifications = simplification_rules();
    for (const Rule& rule : simplifications) {
      tidying_.insert(rule.name);
    }
    for (const Pass* pass : passes) {
      Stage& stage = stages_.emplace_back();
      stage.account.name = pass->name;
      stage.is_added = pass->added;
      stage.rules = pass->rules ? pass->rules() : Rules();
      for (const Rule& rule : stage.rules) {
        stage.account.rules.push_back(
            {.name = rule.name, .wanted = pass->added || contains(job.rules, rule.name)});
      }
      if (pass->name == "simplify") {
        adopt_named(simplifications, stage);
      }
    }
  }

  void start_pass(Graph& graph) {
    const Stage& next = stages_.at(current_);
    for (Stage& stage : stages_) {
      if (!stage.is_added || next.is_added) {
        continue;
      }
      for (std::size_t i = 0; i < stage.rules.size(); ++i) {
        RuleAccount& account = stage.account.rules[i];
        if (account.firings.empty() && applies_somewhere(stage.rules[i], graph)) {
          account.fires_before = next.account.name;
        }
      }
    }
  }

  void record(std::string_view name, RewriteLog::Nodes nodes) {
    Stage& stage = stages_.at(current_);
    account_of(stage, name).firings.push_back(site_of(nodes));
    const auto rule = std::ranges::find(stage.rules, name, &Rule::name);
    if (rule != stage.rules.end() && rule->kind == Rule::Kind::kFusion) {
      for (const Node* node : nodes) {
        last_fused_in_[format_as(site_of({&node, 1}))] = current_;
      }
    }
  }

  void end_pass(Graph& graph) {
    Stage& stage = stages_.at(current_++);
    for (std::size_t i = 0; i < stage.rules.size(); ++i) {
      RuleAccount& account = stage.account.rules[i];
      if (account.wanted || stage.rules[i].kind == Rule::Kind::kFusion) {
        account.misses = misses_of(stage.rules[i], graph);
      }
    }
  }

  std::vector<PassAccount> finish(const Graph& graph, const RewriteLog& log) && {
    walk(graph, [&](const Node& node) { standing_.insert(format_as(site_of(std::array{&node}))); });
    std::vector<PassAccount> accounts;
    std::set<std::string> told;
    for (std::size_t i = 0; i < stages_.size(); ++i) {
      for (RuleAccount& rule : stages_[i].account.rules) {
        choose_misses(rule, i);
      }
      drop_outdone_misses(stages_[i].account);
      drop_repeated_misses(stages_[i].account, told);
      add_own_refusals(stages_[i], log);
      accounts.push_back(std::move(stages_[i].account));
    }
    return accounts;
  }

 private:
  struct Stage {
    bool is_added = false;
    Rules rules;  // The first of the account's rules are theirs, in the same order.
    PassAccount account;
  };

  // The simplifications belong to no pass of a level. One that is asked after is looked at here.
  void adopt_named(const Rules& simplifications, Stage& stage) const {
    for (const Rule& rule : simplifications) {
      if (contains(job_->rules, rule.name)) {
        stage.rules.push_back(rule);
        stage.account.rules.push_back({.name = rule.name, .tidies = true, .wanted = true});
      }
    }
  }

  RuleAccount& account_of(Stage& stage, std::string_view name) const {
    std::vector<RuleAccount>& rules = stage.account.rules;
    if (const auto found = std::ranges::find(rules, name, &RuleAccount::name);
        found != rules.end()) {
      return *found;
    }
    rules.push_back({.name = std::string(name), .tidies = tidying_.contains(name)});
    return rules.back();
  }

  // Its node has gone, or has become a part of a later fusion.
  bool is_resolved(const NearMiss& miss, std::size_t stage) const {
    const std::string place = format_as(miss.site);
    const auto fused = last_fused_in_.find(place);
    return !standing_.contains(place) || (fused != last_fused_in_.end() && fused->second > stage);
  }

  void choose_misses(RuleAccount& rule, std::size_t stage) const {
    if (!rule.wanted || !rule.firings.empty()) {
      rule.fires_before.clear();
      std::erase_if(rule.misses, [&](const NearMiss& miss) {
        return !is_telling(miss) || is_resolved(miss, stage);
      });
    } else if (!rule.misses.empty()) {
      std::ranges::stable_sort(rule.misses, std::greater(), nearness);
      const auto nearest = nearness(rule.misses.front());
      std::erase_if(rule.misses, [&](const NearMiss& miss) {
        return !is_telling(miss) && nearness(miss) < nearest;
      });
    }
  }

  // Those that a pass records under its own name, and not for one of its rules.
  void add_own_refusals(Stage& stage, const RewriteLog& log) const {
    for (const RewriteLog::Refusal& refusal : log.refusals) {
      if (refusal.rule == stage.account.name &&
          std::ranges::count(stage.rules, refusal.rule, &Rule::name) == 0) {
        account_of(stage, refusal.rule)
            .misses.push_back({.kind = NearMiss::Kind::kRefused,
                               .reason = fmt::format("{}: {}", refusal.node, refusal.reason)});
      }
    }
  }

  const ExplainJob* job_;
  std::set<std::string, std::less<>> tidying_{std::string(kMergeEqualNodes),
                                              std::string(kInlineBranch)};
  std::vector<Stage> stages_;
  std::size_t current_ = 0;
  // Rewrites remake nodes, so these know them by their op and their name.
  std::map<std::string, std::size_t> last_fused_in_;
  std::set<std::string> standing_;
};

void require_known(const std::vector<std::string>& names, const std::vector<PassAccount>& passes) {
  std::set<std::string> known;
  for (const PassAccount& pass : passes) {
    known.insert(pass.name);
    for (const RuleAccount& rule : pass.rules) {
      known.insert(rule.name);
    }
  }
  for (const std::string& name : names) {
    require(known.contains(name),
            "--rule: these options run no rule or pass {}; `mxc passes --json` lists them all",
            quote(name));
  }
}

void keep_notable(std::vector<PassAccount>& passes, const std::vector<std::string>& names) {
  for (PassAccount& pass : passes) {
    const bool shows_all = names.empty() || contains(names, pass.name);
    std::erase_if(pass.rules, [&](const RuleAccount& rule) {
      const bool is_silent = rule.firings.empty() && rule.misses.empty() && !rule.wanted;
      return is_silent || (!shows_all && !contains(names, rule.name));
    });
  }
  std::erase_if(passes, [](const PassAccount& pass) { return pass.rules.empty(); });
}

}  // namespace

ExplainReport explain(const ExplainJob& job, const Observer& observer) {
  Source source = load_source_to_follow(job.model, job.options, job.inputs, observer);
  if (lowers_precision(source, job.options)) {
    observer.warn("lowering the precision is no rewrite, so explain leaves it out");
  }
  warn_of_idle_options(source, job.options, observer);
  const std::vector<const Pass*> passes = all_passes_for(source, job.options);
  ExplainReport report{.model = job.model,
                       .level = job.options.level_or_default(),
                       .nodes_before = take_census(source.module).nodes,
                       .narrowed = !job.rules.empty()};

  observer.stage("following the passes");
  Follower follower(job, passes);
  PassTrace trace(job.options, observer);
  const auto start = [&](const Pass&, const Module& module) {
    follower.start_pass(*module.graph);
    trace.start_pass();
  };
  const auto end = [&](const Pass& pass, const Module& module) {
    trace.end_pass(pass, module);
    follower.end_pass(*module.graph);
  };
  const auto record = [&](std::string_view rule, RewriteLog::Nodes nodes) {
    if (!rule.empty() && !is_inside_fusion(nodes)) {
      follower.record(rule, nodes);
    }
    return true;
  };
  const RewriteLog log =
      run_passes(source.module, passes, {.before_each = start, .after_each = end, .gate = record});
  trace.finish();

  report.nodes_after = take_census(source.module).nodes;
  report.passes = std::move(follower).finish(*source.module.graph, log);
  require_known(job.rules, report.passes);
  keep_notable(report.passes, job.rules);
  return report;
}

}  // namespace mxc
