#include "test/fuzz/seeds.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "compiler/data/npy.h"
#include "frontends/onnx/source.h"
#include "ir/ops/registry.h"
#include "ir/support/mapped_file.h"
#include "ir/text/parser.h"
#include "passes/pipeline.h"
#include "runtime/file/model_file.h"
#include "test/fuzz/mutate/zip.h"
#include "test/onnx/models.h"
#include "test/onnx/written.h"

namespace mxc::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr const char* kData = MXC_SOURCE_FOLDER "/test/data";
// Larger files are slow to try, and hold nothing that small ones do not.
constexpr std::size_t kLargestSeed = 40'000;

std::string contents_of(const fs::path& path) {
  return std::string(MappedFile::open(path)->text());
}

void append(Files& files, const Files& more) {
  files.insert(files.end(), more.begin(), more.end());
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (const auto line : std::views::split(text, '\n')) {
    lines.emplace_back(line.begin(), line.end());
  }
  return lines;
}

std::set<std::string> words_of(std::string_view text) {
  std::set<std::string> words;
  std::string word;
  for (const char letter : std::string(text) + ' ') {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_') {
      word += letter;
    } else if (!word.empty()) {
      words.insert(std::exchange(word, {}));
    }
  }
  return words;
}

Files exported_graphs() {
  return graphs_in(contents_of(MXC_SOURCE_FOLDER "/test/onnx/export_cases.mxir"));
}

Files mxir_seeds() {
  Files seeds = exported_graphs();
  append(seeds, graphs_in(contents_of(MXC_SOURCE_FOLDER "/test/fuzz/seeds.mxir")));
  append(seeds, files_under(kData, ".mxir"));
  for (const std::string& test : files_under(MXC_SOURCE_FOLDER "/lit", ".mxir")) {
    append(seeds, graphs_in(test));
  }
  return seeds;
}

// Every other graph is optimised, so that there are the ops and regions that only passes make.
Files mxc_seeds() {
  Files seeds = files_under(kData, ".mxc");
  const testing::TemporaryDirectory directory;
  for (const std::string& text : mxir_seeds()) {
    Module module = parse(text);
    if (seeds.size() % 2 == 0) {
      optimize(module, kMaxOptimizationLevel);
    }
    OutputFile out(directory / "seed.mxc");
    write_model_file(out, module, {{"level", "3"}, {"precision", "fp32"}, {"target", "cpu"}});
    out.commit();
    seeds.push_back(contents_of(directory / "seed.mxc"));
  }
  return seeds;
}

Files npz_seeds() {
  Files seeds = files_under(kData, ".npz");
  Random random(1);
  for (const DType dtype : {DType::kBool, DType::kI8, DType::kU16, DType::kI64, DType::kF16,
                            DType::kF32, DType::kF64}) {
    Members members;
    for (const Extents& shape : {Extents{}, Extents{0, 2}, Extents{2, 3, 4}}) {
      const Tensor tensor = testing::random_tensor(dtype, shape, random);
      std::string array = npy_header(tensor);
      testing::append_to(array)(tensor.bytes());
      members.push_back({.name = fmt::format("x{}.npy", members.size()), .contents = array});
    }
    seeds.push_back(zip(members));
    // The same, as others may write it: compressed, in Fortran's order, and big-endian.
    for (Member& member : members) {
      member.deflated = true;
      member.contents.replace(member.contents.find("False"), 5, "True ");
      member.contents[member.contents.find_first_of("<|")] = '>';
    }
    seeds.push_back(zip(members));
  }
  return seeds;
}

// Each file, and each of its rules alone.
Files mxrules_seeds() {
  Files seeds;
  for (const char* folder : {"passes", "lit", "test/data"}) {
    for (const std::string& file : files_under(fs::path(MXC_SOURCE_FOLDER) / folder, ".mxrules")) {
      seeds.push_back(file);
      Files rules(1);  // The first is what comes before any rule.
      for (const std::string_view line : lines_of(file)) {
        if (line.starts_with("fusion ") || line.starts_with("simplification ")) {
          rules.emplace_back("mxrules 1\n");
        }
        rules.back().append(line.substr(0, line.find("//"))).append("\n");
      }
      seeds.insert(seeds.end(), rules.begin() + 1, rules.end());
    }
  }
  return seeds;
}

Files onnx_seeds() {
  Files seeds = onnx_models_in(contents_of(MXC_SOURCE_FOLDER "/test/fuzz/seeds.onnxtxt"));
  for (const std::string& text : exported_graphs()) {
    seeds.push_back(testing::write_onnx(parse(text), {.opset = from_onnx::kNewestOpset}).model);
  }
  return seeds;
}

struct Operand {
  std::string_view name;
  std::string_view declaration;
};

// A model of these nodes, with the operands that they name.
std::string onnx_model(std::string_view nodes, const std::vector<Operand>& operands,
                       std::int64_t opset) {
  const std::set<std::string> words = words_of(nodes);
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> constants;
  for (const auto& [name, declaration] : operands) {
    if (words.contains(std::string(name))) {
      (declaration.find('=') == std::string_view::npos ? inputs : constants).push_back(declaration);
    }
  }
  const std::size_t functions = std::min(nodes.find("<domain:"), nodes.size());
  return testing::serialize(
      {fmt::format("({}) => (y) <{}> {{ {} }} {}", fmt::join(inputs, ", "),
                   fmt::join(constants, ", "), nodes.substr(0, functions), nodes.substr(functions)),
       opset});
}

}  // namespace

Files seeds_of(const Format& format) {
  Files seeds;
  if (&format == &kMxc) {
    seeds = mxc_seeds();
  } else if (&format == &kMxir) {
    seeds = mxir_seeds();
  } else if (&format == &kMxrules) {
    seeds = mxrules_seeds();
  } else if (&format == &kNpz) {
    seeds = npz_seeds();
  } else if (&format == &kOnnx) {
    seeds = onnx_seeds();
  } else {
    seeds = files_under(kData, ".pt2");
  }
  std::erase_if(seeds, [](const std::string& seed) { return seed.size() > kLargestSeed; });
  return seeds;
}

std::set<std::string> dictionary_of(const Files& seeds) {
  constexpr std::size_t kLongestWord = 40;
  std::set<std::string> words;
  for (const Op* op : ops::all()) {
    for (const AttributeSpec& attribute : op->attributes) {
      words.emplace(attribute.key->name);
      for (const std::string_view word : attribute.key->words) {
        words.emplace(word);
      }
    }
  }
  for (const std::string& seed : seeds) {
    words.merge(words_of(seed));
  }
  std::erase_if(
      words, [](const std::string& word) { return word.size() < 2 || word.size() > kLongestWord; });
  return words;
}

Files files_under(const fs::path& folder, std::string_view extension) {
  std::set<fs::path> paths;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file() && entry.path().string().ends_with(extension)) {
      paths.insert(entry.path());
    }
  }
  Files files;
  std::ranges::transform(paths, std::back_inserter(files), contents_of);
  return files;
}

Files graphs_in(std::string_view text) {
  Files graphs(1);
  for (const std::string_view line : lines_of(text)) {
    if (line.starts_with("// -----")) {
      graphs.emplace_back();
    } else if (!line.empty() && line.find("//") != line.find_first_not_of(' ')) {
      graphs.back().append(line).append("\n");
    }
  }
  std::erase(graphs, "");
  return graphs;
}

Files onnx_models_in(std::string_view text) {
  Files entries;
  for (const std::string_view line : lines_of(text)) {
    if (line.starts_with(' ')) {
      entries.back().append(line);
    } else if (!line.empty() && !line.starts_with('#')) {
      entries.emplace_back(line);
    }
  }
  Files models;
  std::vector<Operand> operands;
  std::int64_t opset = testing::OnnxText::kUsualOpset;
  for (const std::string_view entry : entries) {
    const std::string_view first = entry.substr(0, entry.find(' '));
    const std::string_view rest = entry.substr(first.size() + 1);
    if (first == "opset") {
      opset = std::stoi(std::string(rest));
    } else if (first == "given") {
      const std::string_view typed = rest.substr(0, rest.find(" ="));
      operands.push_back({.name = typed.substr(typed.rfind(' ') + 1), .declaration = rest});
    } else if (first == "each") {
      const std::size_t colon = rest.find(':');
      for (const std::string& op : words_of(rest.substr(0, colon))) {
        std::string nodes(rest.substr(colon + 1));
        models.push_back(onnx_model(nodes.replace(nodes.find('$'), 1, op), operands, opset));
      }
    } else {
      models.push_back(onnx_model(entry, operands, opset));
    }
  }
  return models;
}

}  // namespace mxc::fuzz
