// The files that mutation starts from.
#pragma once

#include <array>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "test/fuzz/harness.h"

namespace mxc::fuzz {

using Files = std::vector<std::string>;

inline constexpr std::array kFormats = {&kMxc, &kMxir, &kMxrules, &kNpz, &kOnnx, &kPt2};

Files seeds_of(const Format& format);
// The words of the seeds and of the IR, for libFuzzer to insert.
std::set<std::string> dictionary_of(const Files& seeds);

// The contents of the files with this extension under `folder`, in the order of their paths.
Files files_under(const std::filesystem::path& folder, std::string_view extension = "");
// The graphs in a text that lines of dashes divide, without comments.
Files graphs_in(std::string_view text);
// The models that a text such as seeds.onnxtxt describes, serialised.
Files onnx_models_in(std::string_view text);

}  // namespace mxc::fuzz
