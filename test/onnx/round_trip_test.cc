// Each op means the same after it has been written and read again.
#include <gtest/gtest.h>
#include <onnx/checker.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "frontends/onnx/source.h"
#include "ir/interpreter.h"
#include "ir/ops/registry.h"
#include "ir/support/mapped_file.h"
#include "ir/text/parser.h"
#include "test/onnx/written.h"
#include "test/support/errors.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

constexpr std::int64_t kOldestOpset = 13;

struct ExportCase {
  std::string name;
  std::int64_t first_opset = 0;
  std::string text;
};

std::ostream& operator<<(std::ostream& out, const ExportCase& test) { return out << test.name; }

std::vector<ExportCase> export_cases() {
  constexpr std::string_view kHeading = "// ----- ";
  const auto file = MappedFile::open(MXC_TEST_DATA "/../onnx/export_cases.mxir");
  std::istringstream lines{std::string(file->text())};
  std::vector<ExportCase> cases;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(kHeading)) {
      ExportCase& test = cases.emplace_back();
      std::istringstream(line.substr(kHeading.size())) >> test.name >> test.first_opset;
    } else if (!cases.empty()) {
      cases.back().text += line + '\n';
    }
  }
  return cases;
}

void expect_same_results(const Module& module, const Module& copy, double tolerance) {
  Random random(1);
  for (const auto& [n, m] : {std::pair(0, 4), std::pair(1, 7), std::pair(5, 6)}) {
    const Tensors inputs = random_inputs(module, {{"n", n}, {"m", m}}, random);
    EXPECT_TRUE(close(interpret(copy, inputs), interpret(module, inputs), tolerance))
        << "n = " << n;
  }
}

class RoundTrip : public ::testing::TestWithParam<ExportCase> {};

TEST_P(RoundTrip, IsValidAndMeansTheSame) {
  const ExportCase& test = GetParam();
  const Module module = parse(test.text);
  for (const std::int64_t opset :
       std::set{test.first_opset, std::max(test.first_opset, OnnxExportOptions::kDefaultOpset),
                from_onnx::kNewestOpset}) {
    SCOPED_TRACE(fmt::format("opset {}", opset));
    const Written written = write_onnx(module, {.opset = opset});
    onnx::ModelProto model;
    ASSERT_TRUE(model.ParseFromString(written.model));
    EXPECT_NO_THROW(onnx::checker::check_model(model, /*full_check=*/true));
    expect_same_results(module, written.read(), test.name.starts_with("half") ? 2e-3 : 2e-5);
  }
}

INSTANTIATE_TEST_SUITE_P(Onnx, RoundTrip, ::testing::ValuesIn(export_cases()),
                         ::testing::PrintToStringParamName());

TEST(OnnxRoundTrips, CoverEveryOp) {
  std::set<const Op*> seen;
  for (const ExportCase& test : export_cases()) {
    walk(*parse(test.text).graph, [&](const Node& node) { seen.insert(&node.op()); });
  }
  for (const Op* op : ops::all()) {
    const bool is_refused = op->name == "assert" || op->name == "packed_attention";
    EXPECT_TRUE(seen.contains(op) || is_refused) << op->name;
  }
}

TEST(OnnxRoundTrips, NeverDropAnAssertion) {
  const Module module = parse(R"(graph(%c: bool[]) { assert %c from "a claim"  yield %c })");
  EXPECT_TRUE(raises([&] { write_onnx(module, {}); }, "a claim"));
}

TEST(OnnxRoundTrips, NameTheOpsetThatTheyNeed) {
  for (const ExportCase& test : export_cases()) {
    // The limit of opset 13 on empty tensors shows only when the model runs.
    if (test.first_opset > kOldestOpset + 1) {
      EXPECT_TRUE(raises([&] { write_onnx(parse(test.text), {.opset = test.first_opset - 1}); },
                         fmt::format("needs opset {} or later", test.first_opset)))
          << test.name;
    }
  }
}

}  // namespace
}  // namespace mxc::testing
