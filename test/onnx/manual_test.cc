// docs/ops.md is what the converters' tables and the back ends say.
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/onnx/ops/table.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/registry.h"
#include "ir/support/mapped_file.h"
#include "ir/text/parser.h"
#include "kernels/cpu/backend.h"
#include "kernels/cuda/backend.h"
#include "runtime/model.h"

namespace mxc::testing {
namespace {

constexpr const char* kPage = MXC_TEST_DATA "/../../docs/ops.md";
constexpr std::string_view kIntroduction = R"(# Supported ops

This page is generated: `MXC_UPDATE_DOCS=1 build/test/bin/manual_test` writes it.

A front end turns each op of a model into ops of [the IR](ir.md), and a target has kernels for
those. [Reading ONNX models](onnx.md) and [PyTorch programs](torch.md) give the limits of single ops.

## Targets

The element types for which a typical node of each op runs on kernels alone; "all" means all that
the op takes. With another type, the CPU uses the slow reference evaluator and reports that, and
CUDA refuses the model by the op's name. Constants, layout ops and control flow take every type.
)";

// The runtime does these itself.
const std::set<std::string_view> kWithoutKernels{"assert", "bind",      "broadcast", "constant",
                                                 "for",    "fused",     "if",        "reshape",
                                                 "slice",  "transpose", "while",     "yield"};

// $ stands for the element type.
constexpr std::string_view kArguments =
    "%x: $[n, 8], %w: $[8, 8], %v: $[8], %s: $[], %image: $[n, 8, 8], %filter: $[8, 8, 3], "
    "%heads: $[1, n, 2, 32], %i: i64[n, 8], %b: bool[n, 8], %q: u8[n, 8], %qw: i8[8, 8], "
    "%qimage: u8[n, 8, 8], %qfilter: i8[8, 8, 3], %tokens: $[n, 2, 32], %starts: i64[3], "
    "%four: $[1, 4, 2, 32], %table: $[2, 5, 32], %rows: i64[7]";

// For each op, what follows its name in a typical node.
std::map<std::string_view, std::string> typical_nodes() {
  const std::string window = "strides = [1], dilations = [1], pads_before = [0], pads_after = [0]";
  std::map<std::string_view, std::string> nodes{
      {"arg_reduce", "%x {kind = max, axis = 1}"},
      {"arg_sort", "%x {axis = 1}"},
      {"attention", "%heads, %heads, %heads {scale = 1}"},
      {"batch_norm", "%x, %v, %v, %v, %v {axis = 1, epsilon = 0.001}"},
      {"cast", "%x {dtype = i32}"},
      {"concat", "%x, %x {axis = 1}"},
      {"conv", "%image, %filter {groups = 1, " + window + "}"},
      {"convolve", "%image, %filter {groups = 1, " + window + "}"},
      {"dequantize", "%q, %s"},
      {"dims", "{elements = [n], shape = [1], dtype = $}"},
      {"gather", "%x, %i {axis = 1}"},
      {"gather_elements", "%x, %i {axis = 1}"},
      {"gelu", "%x {form = erf}"},
      {"iota", "n"},
      {"joined_conv",
       "%image, %filter {shape = [n, 16, 8], resized = [0], groups = 1, " + window + "}"},
      {"layer_norm", "%x {epsilon = 0.001}"},
      {"linear", "%x, %w"},
      {"matmul", "%x, %w"},
      {"packed_attention", "%tokens, %tokens, %tokens, %starts, %starts {longest = n, scale = 1}"},
      {"pad", "%x, %s {pads_before = [0, 1], pads_after = [0, 1], mode = constant}"},
      {"pool", "%image {kind = max, taps = [2], " + window + "}"},
      {"quantize", "%x, %s {dtype = i8}"},
      {"quantize_dynamic", "%x {per = row}"},
      {"quantized_conv", "%qimage, %qfilter, none, none, %s, %s {groups = 1, " + window + "}"},
      {"quantized_linear", "%q, %qw, none, none, %s, %s"},
      {"reduce", "%x {kind = sum, axes = [1]}"},
      {"relative_attention", "%four, %four, %four, none, none, none, %table, %rows {scale = 1}"},
      {"resize", "%x {shape = [n, 16]}"},
      {"rms_norm", "%x {epsilon = 0.001}"},
      {"rope", "%heads, %heads, %heads"},
      {"scan", "%x {kind = sum, axis = 1}"},
      {"scatter", "%x, %i, %x {axis = 1, mode = replace}"},
      {"select", "%b, %x, %x"},
      {"softmax", "%x {axis = 1}"}};
  for (const std::string_view op : {"add", "and", "div", "equal", "less", "less_equal", "max",
                                    "min", "mul", "or", "pow", "rem", "silu_gate", "sub", "xor"}) {
    nodes[op] = "%x, %x";
  }
  return nodes;
}

// Nothing if the op does not take the type.
std::optional<Module> typical_model(std::string_view op, DType dtype) {
  static const auto nodes = typical_nodes();
  const std::string form = fmt::format("graph({}) -> (y) {{\n{} = {} {}\nyield %y\n}}", kArguments,
                                       op == "quantize_dynamic" ? "%y, %scale, %zero" : "%y", op,
                                       nodes.contains(op) ? nodes.at(op) : "%x");
  std::string text;
  for (const char letter : form) {
    text += letter == '$' ? std::string(format_as(dtype)) : std::string(1, letter);
  }
  try {
    return parse(text);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool has_kernels(const Module& module, const Backend& backend) {
  try {
    return fallback_ops(module, backend).empty();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kInput) << error.what();
    return false;
  }
}

std::string types_with_kernels(std::string_view op, const Backend& backend) {
  std::vector<DType> with;
  std::vector<DType> without;
  for (int code = 0; code <= static_cast<int>(DType::kF64); ++code) {
    const auto dtype = static_cast<DType>(code);
    if (const std::optional<Module> module = typical_model(op, dtype)) {
      (has_kernels(*module, backend) ? with : without).push_back(dtype);
    }
  }
  EXPECT_FALSE(with.empty() && without.empty()) << op << " needs an entry in typical_nodes()";
  if (with.empty() || without.empty()) {
    return with.empty() ? "none" : "all";
  }
  return with.size() <= without.size() ? fmt::format("{}", fmt::join(with, " "))
                                       : fmt::format("all but {}", fmt::join(without, " "));
}

std::string table_of_targets() {
  const auto processor = cpu::make_backend();
  const auto gpu = cuda::make_backend(nullptr);
  std::map<std::string, std::set<std::string_view>> rows;
  for (const Op* op : ops::all()) {
    if (!kWithoutKernels.contains(op->name)) {
      rows[types_with_kernels(op->name, *processor) + " | " + types_with_kernels(op->name, *gpu)]
          .insert(op->name);
    }
  }
  std::string table = "| Ops | CPU | CUDA |\n|---|---|---|\n";
  for (const auto& [types, names] : rows) {
    table += fmt::format("| `{}` | {} |\n", fmt::join(names, "` `"), types);
  }
  return table;
}

template <typename Converters>
std::string list_of(const Converters& converters) {
  std::string list;
  std::string line;
  for (const auto& converter : converters) {
    const std::string word = fmt::format("`{}`", converter.op);
    if (line.size() + word.size() >= 100) {
      list += std::exchange(line, "") + "\n";
    }
    line += (line.empty() ? "" : " ") + word;
  }
  return list + line + "\n";
}

TEST(Manual, ThePageOfOpsIsUpToDate) {
  const std::string page =
      fmt::format("{}\n{}\n## ONNX\n\n{}\n## ATen\n\n{}", kIntroduction, table_of_targets(),
                  list_of(from_onnx::all_converters()), list_of(from_torch::all_converters()));
  if (std::getenv("MXC_UPDATE_DOCS") != nullptr) {
    std::ofstream(kPage) << page;
  }
  EXPECT_EQ(std::string(MappedFile::open(kPage)->text()), page)
      << "run this test with MXC_UPDATE_DOCS=1";
}

}  // namespace
}  // namespace mxc::testing
