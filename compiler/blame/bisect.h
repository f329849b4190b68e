// Finds what makes a compiled model wrong.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/blame/oracle.h"
#include "compiler/blame/reproducer.h"

namespace mxc {

enum class Culprit : std::uint8_t {
  kNone,
  kRewrite,  // The graph is right before it and wrong after it, on the interpreter.
  kKernel,   // The optimised graph is right on the interpreter, and wrong on the back end.
  kSource,   // The unoptimised graph misses the reference on the interpreter.
};

std::string_view format_as(Culprit culprit);

struct WrongRewrite {
  Step step;
  Verdict before;
  Verdict after;
  std::optional<Reproducer> reproducer;
  std::filesystem::path file;  // Where that is written, if it is.
  std::string command;         // It fails on that file.
  std::string obstacle;        // Why there is no file.
};

struct BisectReport {
  std::filesystem::path model;
  std::string against;
  std::string device;
  Verdict compiled;  // On that device.
  Culprit culprit = Culprit::kNone;
  std::int64_t steps = 0;
  // What acquits the rewrites: the optimised graph if a kernel is wrong, or else the source.
  std::optional<Verdict> interpreted;
  std::optional<Site> kernel;  // The node whose kernel adds the most error, if one stands out.
  std::optional<WrongRewrite> rewrite;
};

// The job has one model. An empty `output` is NAME.repro.mxir in the current folder.
BisectReport bisect(VerifyJob job, std::filesystem::path output, const Observer& observer = {});

std::string report_text(const BisectReport& report);
std::string report_json(const BisectReport& report);

}  // namespace mxc
