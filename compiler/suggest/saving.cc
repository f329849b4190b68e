#include "compiler/suggest/saving.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "runtime/view.h"

namespace mxc {
namespace {

// A kernel that takes in a large product must first match the tuned one. The discount for a launch
// makes a structure that occurs twice better than one that holds it twice.
constexpr double kLargeShare = 0.1;
constexpr double kProductDiscount = 0.5;
constexpr double kLaunchDiscount = 0.97;

// Its size for a node that is outside.
std::size_t place_in(const Subgraph& subgraph, const Node* node) {
  return std::ranges::find(subgraph, node) - subgraph.begin();
}

// Zero if it depends on a size that the model computes.
double bytes_of(const Value& value, const Bindings& sizes) {
  const Dim elements = element_count(value.shape());
  SymbolRanges symbols;
  elements.collect_symbols(symbols);
  const auto is_known = [&](const std::string& name) { return sizes.contains(name); };
  return std::ranges::all_of(std::views::keys(symbols), is_known)
             ? static_cast<double>(elements.evaluate(sizes)) *
                   static_cast<double>(byte_width(value.dtype()))
             : 0;
}

}  // namespace

Saving& Saving::operator+=(const Saving& other) {
  launches += other.launches;
  milliseconds += other.milliseconds;
  bytes += other.bytes;
  gain_ms += other.gain_ms;
  merit += other.merit;
  return *this;
}

SavingModel::SavingModel(const NodeCosts& costs, Bindings sizes)
    : costs_(&costs), sizes_(std::move(sizes)) {
  for (const auto& [node, cost] : costs) {
    if (cost.milliseconds > 0) {
      bytes_per_ms_ = std::max(bytes_per_ms_, cost.work.bytes / cost.milliseconds);
    }
  }
}

const NodeCost& SavingModel::cost(const Node& node) const {
  static constexpr NodeCost kNothing;
  const auto found = costs_->find(&node);
  return found == costs_->end() ? kNothing : found->second;
}

// A launch without products takes its time for its bytes. One with products has that of its bytes
// at the best rate, and hides them behind its arithmetic in so far as it takes longer than that.
double SavingModel::gain_ms(const NodeCost& cost, double saved_bytes) const {
  if (cost.work.bytes == 0 || cost.milliseconds == 0) {
    return 0;
  }
  const double saved_share = std::min(saved_bytes / cost.work.bytes, 1.0);
  if (cost.work.flops == 0) {
    return saved_share * cost.milliseconds;
  }
  const double memory_ms = cost.work.bytes / bytes_per_ms_;
  return saved_share * memory_ms * (memory_ms / cost.milliseconds);
}

// Of gain · √(gain / time): a further launch raises that only if its own gain / time is over a
// third of the rest's.
double SavingModel::merit_of(const Subgraph& subgraph, const Saving& saving) const {
  if (saving.gain_ms == 0) {
    return 0;
  }
  const auto products = std::ranges::count_if(subgraph, [&](const Node* node) {
    const NodeCost& own = cost(*node);
    return own.work.flops > 0 && own.milliseconds > kLargeShare * saving.milliseconds;
  });
  return saving.gain_ms * std::sqrt(saving.gain_ms / saving.milliseconds) *
         std::pow(kProductDiscount, products) * std::pow(kLaunchDiscount, saving.launches);
}

// Of several launches that read a view, one stands for all.
const Node& SavingModel::launch_of(const Node& node, const Subgraph& subgraph) const {
  const Node* launch = &node;
  while (launch != subgraph.front() && cost(*launch).result_bytes == 0) {
    launch = launch->result()->uses().front().user;
  }
  return *launch;
}

// For each node, what its launches write and read of inner values, or copy of them.
std::vector<double> SavingModel::inner_bytes(const Subgraph& subgraph) const {
  const auto is_inner_view = [&](const Value* value) {
    return value != nullptr && place_in(subgraph, value->producer()) < subgraph.size() &&
           is_view(*value->producer());
  };
  std::vector<double> bytes(subgraph.size());
  for (std::size_t i = 0; i < subgraph.size(); ++i) {
    const Node& node = *subgraph[i];
    const NodeCost& own = cost(node);
    if (i > 0) {
      const Node& reader = launch_of(*node.result()->uses().front().user, subgraph);
      bytes[i] += own.result_bytes;
      bytes.at(place_in(subgraph, &reader)) += own.result_bytes;
    }
    if (is_view(node) || std::ranges::any_of(node.operands(), is_inner_view)) {
      bytes[i] += 2 * own.copied_bytes;
    }
  }
  return bytes;
}

// For each node, what its launch reads of inputs that an earlier one has read, as a norm's last
// does.
std::vector<double> SavingModel::reread_bytes(const Subgraph& subgraph) const {
  std::map<const Value*, std::set<std::size_t>> readers;
  for (const Node* node : subgraph) {
    for (const Value* operand : node->operands()) {
      if (operand != nullptr && place_in(subgraph, operand->producer()) == subgraph.size()) {
        readers[operand].insert(place_in(subgraph, &launch_of(*node, subgraph)));
      }
    }
  }
  std::vector<double> bytes(subgraph.size());
  for (const auto& [input, places] : readers) {
    for (const std::size_t place : places | std::views::reverse | std::views::drop(1)) {
      bytes.at(place) += bytes_of(*input, sizes_);
    }
  }
  return bytes;
}

Saving SavingModel::of(const Subgraph& subgraph) const {
  const std::vector<double> inner = inner_bytes(subgraph);
  const std::vector<double> reread = reread_bytes(subgraph);
  Saving saving;
  for (std::size_t i = 0; i < subgraph.size(); ++i) {
    const NodeCost& own = cost(*subgraph[i]);
    saving += {.launches = own.launches,
               .milliseconds = own.milliseconds,
               .bytes = inner[i],
               .gain_ms = gain_ms(own, inner[i] + reread[i])};
  }
  saving.merit = merit_of(subgraph, saving);
  return saving;
}

}  // namespace mxc
