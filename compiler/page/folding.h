// Folds a graph of any size into a tree of small sheets, each of which is drawn by itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "compiler/page/listing.h"

namespace mxc::page {

enum class BoxKind : std::uint8_t {
  kNode,    // It opens to its regions, if it has any.
  kRepeat,  // It opens to any one of its instances.
  kPart,    // It opens to nodes that would crowd the sheet.
  kInlet,   // A value from outside the sheet.
  kOutlet,  // A value that is used outside it.
};

struct Box {
  BoxKind kind = BoxKind::kNode;
  Range range;                      // What it stands for.
  std::vector<std::size_t> sheets;  // What it opens to.
  std::string stem;                 // These two are those of a Repeat.
  std::size_t first_number = 0;
  std::vector<std::size_t> labels;  // Entries that it reads, but to which no edge leads.
};

// Its boxes stand for neighbours in one graph, so each reads only those before it.
struct Sheet {
  Range range;
  std::vector<Box> boxes;
};

// The whole graph comes first, and each sheet precedes those that lie deeper. There are no inlets,
// outlets or labels yet, and constants have no box.
std::vector<Sheet> fold(const Listing& listing);

}  // namespace mxc::page
