#include "compiler/source.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <ranges>
#include <utility>

#include "compiler/data/names.h"
#include "compiler/extensions.h"
#include "compiler/precision/conversion.h"
#include "compiler/specialization.h"
#include "frontends/onnx/import.h"
#include "frontends/torch/import.h"
#include "ir/contract.h"
#include "ir/ops/quantization.h"
#include "ir/ops/source.h"
#include "ir/text/parser.h"

namespace mxc {
namespace {

namespace fs = std::filesystem;

constexpr std::array kQuantizationOps = {&ops::kQuantize, &ops::kQuantizeDynamic, &ops::kDequantize,
                                         &ops::kQuantizedLinear, &ops::kQuantizedConv};

// ONNX has no signature, so it gets whatever is not ours. Its front end says what a file is if it
// is no model at all.
ModelFormat recognize_format(std::string_view contents) {
  if (looks_like_model_file(contents)) {
    return ModelFormat::kCompiled;
  }
  if (looks_like_torch_archive(contents)) {
    return ModelFormat::kTorch;
  }
  return looks_like_ir_text(contents) ? ModelFormat::kIrText : ModelFormat::kOnnx;
}

Module narrow_dims(const Module& module, const SymbolRanges& dims) {
  const SymbolRanges symbols = module.symbols();
  Substitution substitution;
  for (const auto& [name, wanted] : dims) {
    require(symbols.contains(name), "--dim: the model has no dimension {}; its dimensions are: {}",
            quote(name), quote_all(std::views::keys(symbols)));
    const Interval own = symbols.at(name);
    const Interval range{.low = std::max(own.low, wanted.low),
                         .high = std::min(own.high, wanted.high)};
    require(range.low <= range.high, "--dim: the model takes {} only from {} to {}", quote(name),
            own.low, own.high);
    substitution.emplace(name, bounded(name, range));
  }
  return with_context([] { return "--dim"; }, [&] { return clone(module, substitution); });
}

// The front ends apply the dimensions as they read; the other formats hold a finished graph.
void apply_options(Source& source, const CompileOptions& options) {
  for (const std::string& name : options.kept_inputs) {
    require(contains(source.module.input_names, name),
            "--keep-input {}: only an ONNX model still has inputs with default values",
            quote(name));
  }
  if (!options.dims.empty() && source.format != ModelFormat::kTorch) {
    source.module = narrow_dims(source.module, options.dims);
  }
}

void read_onnx(Source& source, const std::shared_ptr<const MappedFile>& file,
               const CompileOptions& options) {
  try {
    source.module =
        import_onnx(file->path(),
                    {.dims = options.dims,
                     .kept_inputs = options.kept_inputs,
                     .on_data_file = [&](const fs::path& data) { source.files.push_back(data); }});
  } catch (const NeedsInputValues& need) {
    const std::string inputs = quote_all(need.inputs());
    source.module = clone(need.outline());
    source.outline = {
        .inputs = inputs,
        .reason = fmt::format("{}, so the graph depends on the values of {}", need.what(), inputs),
        .onnx = file};
  }
}

Source read_source(const fs::path& path, const CompileOptions& options) {
  const auto file_name = [&] { return quote(path.string()); };
  const std::shared_ptr<const MappedFile> file = MappedFile::open(path);
  Source source{.format = recognize_format(file->text()), .files = {path}};
  require(options.replacements.empty() || source.format == ModelFormat::kTorch,
          "--replace is for a .pt2, which is the only format that knows its modules");
  switch (source.format) {
    case ModelFormat::kOnnx:
      read_onnx(source, file, options);
      return source;
    case ModelFormat::kTorch: {
      TorchModel model =
          import_torch(path, {.dims = options.dims, .replacements = options.replacements});
      source.module = std::move(model.module);
      source.source_ops = std::move(model.source_ops);
      std::ranges::copy(std::views::values(options.replacements), std::back_inserter(source.files));
      break;
    }
    case ModelFormat::kIrText:
      source.module = parse(file->text(), {.file_name = path.string()});
      break;
    case ModelFormat::kCompiled: {
      ModelFile compiled =
          read_model_file(file, {.accept_outline = true, .check_weights = options.check_weights});
      source.module = std::move(compiled.module);
      source.manifest = std::move(compiled.manifest);
      source.mapping = file;
      source.target = with_context(file_name, [&] { return target_in(source.manifest); });
      if (source.manifest.contains(kOutlineKey)) {
        with_context(file_name, [&] { unpack_outline(source, file); });
      }
      break;
    }
  }
  with_context(file_name, [&] { apply_options(source, options); });
  return source;
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;  // Opening the file says what is wrong with a path.
  if (fs::exists(a, error) || fs::exists(b, error)) {
    return fs::equivalent(a, b, error);
  }
  const fs::path place = fs::weakly_canonical(fs::absolute(a, error), error);
  return !place.empty() && place == fs::weakly_canonical(fs::absolute(b, error), error);
}

}  // namespace

std::string_view format_as(ModelFormat format) {
  constexpr auto kExtensions = std::to_array<std::string_view>({"onnx", "mxir", "mxc", "pt2"});
  return kExtensions.at(static_cast<std::size_t>(format));
}

Source load_source(const fs::path& path, const CompileOptions& options, const Observer& observer) {
  require_consistent(options);
  std::shared_ptr<const PassSet> passes = load_extensions(options);
  observer.stage("reading " + quote(path.string()));
  Source source = read_source(path, options);
  CompileOptions extended = options;
  extended.plugins = plugins_for(source, options);
  source.passes =
      extended.plugins == options.plugins ? std::move(passes) : load_extensions(extended);
  source.target = choose_target(source.target, options);
  if (lowers_precision(source, options)) {
    const std::string own = precision_of(source.module);
    require(own == "fp32", "--precision={}: only a model in fp32 can be converted, and {} is in {}",
            options.precision, quote(path.string()), own);
  } else if (options.lowering != LoweringOptions()) {
    observer.warn(fmt::format("the model is in {} already, so nothing is converted or calibrated",
                              options.precision));
  }
  return source;
}

Source load_checked_source(const fs::path& path, CompileOptions options, const Observer& observer) {
  options.check_weights = true;
  return load_source(path, options, observer);
}

std::string precision_of(const Module& module) {
  // Inputs count as one element each, which decides for a model without weights.
  std::map<DType, std::int64_t> elements = {{DType::kF32, 0}};
  for (const Value* input : module.graph->arguments()) {
    ++elements[input->dtype()];
  }
  bool quantized = false;
  walk(*module.graph, [&](const Node& node) {
    quantized = quantized || std::ranges::count(kQuantizationOps, &node.op()) > 0;
    if (node.is(ops::kConstant) && node.result()->rank() > 0) {
      elements[node.result()->dtype()] += node.get(attr::kValue).size();
    }
  });
  if (quantized) {
    return "int8";
  }
  std::erase_if(elements, [](const auto& entry) { return !is_float(entry.first); });
  const DType dtype =
      std::ranges::max_element(elements, {}, [](const auto& entry) { return entry.second; })->first;
  return dtype == DType::kBF16 ? "bf16" : fmt::format("fp{}", 8 * byte_width(dtype));
}

bool lowers_precision(const Source& source, const CompileOptions& options) {
  return !options.precision.empty() && options.precision != precision_of(source.module);
}

std::vector<FileInUse> files_in_use(const Source& source, const CompileOptions& options,
                                    const fs::path& inputs) {
  std::vector<FileInUse> files;
  files.reserve(source.files.size() + options.rule_files.size() + options.plugins.size() + 2);
  for (const fs::path& file : source.files) {
    files.push_back(
        {.path = file, .role = files.empty() ? "the source model" : "the model's data file"});
  }
  for (const fs::path& file : options.rule_files) {
    files.push_back({.path = file, .role = "the rule file"});
  }
  for (const fs::path& file : options.plugins) {
    files.push_back({.path = file, .role = "the plug-in"});
  }
  files.push_back({.path = inputs, .role = "the inputs"});
  files.push_back({.path = options.lowering.calibration, .role = "the calibration data"});
  std::erase_if(files, [](const FileInUse& file) { return file.path.empty(); });
  return files;
}

void refuse_overwriting(const fs::path& output, const std::vector<FileInUse>& files,
                        std::string_view option) {
  for (const auto& [path, role] : files) {
    require(!is_same_file(output, path),
            "the output {} would overwrite {} {}; choose another with {}", quote(output.string()),
            role, quote(path.string()), option);
  }
}

}  // namespace mxc
