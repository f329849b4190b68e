// Writes the IR as text (.mxir). docs/ir.md describes the form.
#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>

#include "ir/module.h"

namespace mxc {

inline constexpr std::int64_t kTextFormatVersion = 1;

struct PrintOptions {
  // If set, a large constant is written as `weight(N)`, with the N that this returns, and the
  // caller stores it. Otherwise it is written in full.
  std::function<std::int64_t(const Constant&)> store_weight;
  bool origins = true;
  // If set, may give a short form for a large constant's elements, such as `random(1)`, or nothing.
  std::function<std::string(const Constant&)> abbreviate;
};

void print(std::ostream& out, const Module& module, const PrintOptions& options = {});

// Options for text that people read: large constants are numbered and left out.
PrintOptions without_weights();

std::string to_text(const Module& module, const PrintOptions& options = {});

}  // namespace mxc
