// Finds the layers that a run of nodes repeats.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "compiler/page/listing.h"

namespace mxc::page {

// Neighbours in one graph, by their places in the listing. Constants are left out.
using Run = std::span<const std::size_t>;

struct Repeat {
  std::size_t first() const { return bounds.front(); }
  std::size_t end() const { return bounds.back(); }
  std::size_t count() const { return bounds.size() - 1; }

  std::vector<std::size_t> bounds;  // In the run: where each instance starts, and the last ends.
  // If names number the instances: what precedes the number, and the first instance's number.
  std::string stem;
  std::size_t first_number = 0;
};

// Both give disjoint repeats, in order.

// Instances whose source names count up, as in "layer.3/fc" and "layer.4/fc", and whose ops are
// mostly the same. They need not be equal: passes treat a first or a last layer differently.
// `level` says which of a name's numbers counts, from the left.
std::vector<Repeat> find_named_repeats(const Listing& listing, Run run, std::size_t level);

// Instances with the same ops and types in the same order, but for a few stray nodes.
std::vector<Repeat> find_equal_repeats(const Listing& listing, Run run);

// For each place from 0 to the run's size, how many of the nodes before it are used from there on.
std::vector<std::size_t> cut_widths(const Listing& listing, Run run);

}  // namespace mxc::page
