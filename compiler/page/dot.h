// Places boxes and routes edges with Graphviz's dot, which sees only numbers.
#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <vector>

namespace mxc::page {

inline constexpr int kRowGap = 26;
inline constexpr int kColumnGap = 22;

// In pixels, from the top left.
struct Point {
  auto operator<=>(const Point&) const = default;

  int x = 0;
  int y = 0;
};

struct Edge {
  auto operator<=>(const Edge&) const = default;

  std::size_t from = 0;
  std::size_t to = 0;  // A later box.
};

struct Skeleton {
  auto operator<=>(const Skeleton&) const = default;

  std::vector<Point> sizes;  // Of each box.
  std::vector<Edge> edges;
};

// Edges lead downwards, and the boxes of a row have their centres at one height.
struct Placement {
  std::vector<Point> centres;
  std::vector<std::vector<Point>> curves;  // Each edge's start, and three points for each cubic.
};

// False if mxc was built without Graphviz.
bool has_dot();

// Gives nothing if dot is missing or fails.
std::optional<Placement> place_with_dot(const Skeleton& skeleton);

}  // namespace mxc::page
