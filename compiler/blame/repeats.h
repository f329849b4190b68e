// Shortens lists in which each layer of a model has a line.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace mxc {

struct Repeat {
  std::string text;
  std::size_t count = 0;
};

// Joins the lines that differ only in numbers within double quotes, which is where names are. Such
// a number becomes its range, as in "layer.{0..11}", or `*` if it skips values. In order of first
// appearance.
std::vector<Repeat> join_repeats(std::span<const std::string> lines);

}  // namespace mxc
