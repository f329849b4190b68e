// The JSON that the page's scripts read. Its form is private to them; web/model.js unpacks it.
#pragma once

#include <string>

#include "compiler/page/figures.h"

namespace mxc::page {

struct Contents {
  std::string title;
  std::string compilation;         // As in "-O2, fp32, cpu".
  const Module* before = nullptr;  // Null for a compiled model.
  const Module* after = nullptr;
  const Figures* figures = nullptr;  // Of `after`.
};

// It is ASCII. Control characters and bytes that are not UTF-8 are spelled as `quote` spells them.
std::string data_of(const Contents& contents);

}  // namespace mxc::page
