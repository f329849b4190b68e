#include "compiler/specialization.h"

#include <algorithm>
#include <charconv>
#include <ranges>
#include <utility>

#include "compiler/data/feed.h"
#include "compiler/optimization.h"
#include "ir/folding.h"
#include "ir/ops/source.h"
#include "passes/pipeline.h"

namespace mxc {
namespace {

constexpr const char* kOnnxBytesKey = "onnx-bytes";

void require_intact(bool holds) {
  require(holds, "the file is damaged: it lacks its ONNX model; copy or compile it again");
}

std::int64_t number_in(const Manifest& manifest, const std::string& key) {
  require_intact(manifest.contains(key));
  const std::string& text = manifest.at(key);
  std::int64_t number = -1;
  std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), number);
  require_intact(number >= 0);
  return number;
}

std::vector<std::string> disabled_passes_in(const Manifest& manifest) {
  std::vector<std::string> names;
  if (manifest.contains(kDisabledPassesKey)) {
    for (const auto name : std::views::split(manifest.at(kDisabledPassesKey), ',')) {
      names.emplace_back(name.begin(), name.end());
    }
  }
  return names;
}

}  // namespace

std::pair<Source, InputValues> make_specialized(const Source& source,
                                                std::span<const Tensor> inputs,
                                                const Observer& observer) {
  observer.stage("specialising for the inputs");
  auto [module, fixed] = specialize_onnx(source.outline.value().onnx, source.module, inputs);
  if (source.format == ModelFormat::kCompiled) {
    const std::int64_t level = number_in(source.manifest, "level");
    const auto known_level = static_cast<int>(std::min<std::int64_t>(level, kMaxOptimizationLevel));
    run_passes(module,
               without(source.passes->pipeline(known_level), disabled_passes_in(source.manifest)));
  }
  return {Source{.format = source.format,
                 .module = std::move(module),
                 .manifest = source.manifest,
                 .target = source.target,
                 .files = source.files,
                 .passes = source.passes},
          std::move(fixed)};
}

Source specialize(const Source& source, std::span<const Tensor> inputs, const Observer& observer) {
  return make_specialized(source, inputs, observer).first;
}

Source specialize_if_needed(Source source, const std::filesystem::path& inputs,
                            const Observer& observer) {
  if (!source.outline) {
    return source;
  }
  require(!inputs.empty(), "{}; give the values with --inputs", source.outline->reason);
  // The job reads the inputs again, and warns then.
  return specialize(source, read_inputs(source.module, inputs, {}), observer);
}

Engine make_specializing_engine(const Source& source, const CompileOptions& options,
                                const EngineOptions& engine, const Observer& observer) {
  return [&, cache = std::make_shared<Specializations<Engine>>()](std::span<const Tensor> inputs) {
    if (const Engine* found = cache->find(inputs)) {
      return (*found)(inputs);
    }
    auto [specialized, fixed] = make_specialized(source, inputs, observer);
    const Module module = runnable_module(specialized, options, engine, observer);
    return cache->add(std::move(fixed), make_engine(module, engine, observer))(inputs);
  };
}

// The ONNX model is the first node, a constant that nothing uses. It is padded so that the file
// stores it as a weight, from where it can be mapped.
Module pack_outline(const Source& source, Manifest& manifest) {
  const auto& [inputs, reason, onnx] = source.outline.value();
  const std::int64_t size = std::ssize(onnx->bytes());
  manifest[kOutlineKey] = inputs;
  manifest[kOnnxBytesKey] = std::to_string(size);
  Tensor bytes;
  if (size > Constant::kSmallSize) {
    bytes = Tensor::map(DType::kU8, {size}, onnx, 0);
  } else {
    bytes = Tensor(DType::kU8, {Constant::kSmallSize + 1});
    std::ranges::copy(onnx->bytes(), bytes.mutable_data());
  }
  Module module = clone(source.module);
  Builder builder = Builder::before(*module.graph->first());
  ops::constant(builder, bytes);
  return module;
}

void unpack_outline(Source& source, const std::shared_ptr<const MappedFile>& file) {
  Graph& graph = *source.module.graph;
  require_intact(graph.first()->is(ops::kConstant));
  const Constant& bytes = graph.first()->get(attr::kValue);
  const std::int64_t size = number_in(source.manifest, kOnnxBytesKey);
  require_intact(bytes.dtype() == DType::kU8 && size <= bytes.size());
  const std::string& inputs = source.manifest.at(kOutlineKey);
  source.outline = {.inputs = inputs,
                    .reason = fmt::format("{} is specialised for the values of {}",
                                          quote(file->path().string()), inputs),
                    .onnx = MappedFile::part_of(file, bytes.load().bytes().first(size))};
  erase_dead_nodes(graph);
}

}  // namespace mxc
