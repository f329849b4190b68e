// A front end's table of ops. A row is any struct whose `op` is a string_view.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "ir/support/error.h"

namespace mxc {

// The rows of all families, sorted by op.
template <typename Row>
std::vector<Row> join_families(std::initializer_list<std::span<const Row>> families) {
  std::vector<Row> table;
  for (const std::span<const Row> family : families) {
    table.insert(table.end(), family.begin(), family.end());
  }
  std::ranges::sort(table, {}, &Row::op);
  invariant(std::ranges::adjacent_find(table, {}, &Row::op) == table.end(),
            "an op has two converters");
  return table;
}

// Null if the sorted table has none.
template <typename Row>
const Row* find_row(std::span<const Row> table, std::string_view op) {
  const auto found = std::ranges::equal_range(table, op, {}, &Row::op);
  return found.empty() ? nullptr : &found.front();
}

}  // namespace mxc
