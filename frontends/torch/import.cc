#include "frontends/torch/import.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "frontends/common/settling.h"
#include "frontends/torch/file/reader.h"
#include "frontends/torch/graph/boundary.h"
#include "frontends/torch/graph/inputs.h"
#include "frontends/torch/graph/translator.h"
#include "ir/contract.h"
#include "ir/ops/control.h"

namespace mxc {
namespace from_torch {
namespace {

std::shared_ptr<const Program> read_replacement(const std::filesystem::path& path) {
  const std::shared_ptr<const MappedFile> file = MappedFile::open(path);
  require(looks_like_torch_archive(file->text()), "{} is no archive from torch.export.save",
          quote(path.string()));
  return with_context([&] { return path.string(); },
                      [&] { return std::make_shared<Program>(read_program(file)); });
}

Program read_with_replacements(const std::shared_ptr<const MappedFile>& file,
                               const TorchImportOptions& options) {
  Program program = read_program(file);
  for (const std::string& path : std::views::keys(options.replacements)) {
    with_context(
        [&] { return "--replace " + quote(path); },
        [&] { replace_module(program, path, read_replacement(options.replacements.at(path))); });
  }
  return program;
}

Substitution narrowing(const Types& types, const SymbolRanges& wanted) {
  SymbolRanges symbols;
  for (const TensorType& type : types) {
    for (const Dim& dim : type.shape) {
      dim.collect_symbols(symbols);
    }
  }
  Substitution substitution;
  for (const auto& [name, range] : wanted) {
    require(symbols.contains(name), "--dim: the model has no dimension {}; {}", quote(name),
            symbols.empty()
                ? "all of its sizes are fixed"
                : fmt::format(
                      "it has {}",
                      fmt::join(std::views::keys(symbols) | std::views::transform(quote), ", ")));
    const auto [low, high] = symbols.at(name);
    require(range.low <= high && range.high >= low,
            "--dim: the model was exported for {} from {} to {}", quote(name), low, high);
    substitution.emplace(
        name, bounded(name, {.low = std::max(low, range.low), .high = std::min(high, range.high)}));
  }
  return substitution;
}

// Constant inputs are compiled in.
Objects add_inputs(Region& region, const Program& program, Module& module) {
  Objects inputs;
  for (const SourceArgument& input : program.graph.inputs) {
    if (input.as<Reference>() == nullptr) {
      const auto* number = input.as<Scalar>();
      inputs.push_back(number != nullptr ? Number{.value = *number} : Object());
      module.frozen_inputs.push_back(input.name);
      continue;
    }
    Value* argument = module.graph->arguments()[module.input_names.size()];
    inputs.push_back(Scope(region, {}).object_for(input, argument));
    module.input_names.push_back(input.name);
  }
  return inputs;
}

// None is no output. The caller's tensors are never written, so what the program writes into one
// is an output too.
void translate(const Program& program, Module& module) {
  Region region(*module.graph);
  const Objects inputs = add_inputs(region, program, module);
  const Objects outputs =
      translate_program(Scope(region, match_symbols(program, inputs)), program, inputs);
  Values results;
  const auto add_output = [&](const std::string& name, const Object& object) {
    module.output_names.push_back(name);
    results.push_back(region.tensor_of(object));
  };
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (!std::holds_alternative<std::monostate>(outputs[index])) {
      add_output(program.graph.outputs[index].name, outputs[index]);
    }
  }
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const auto* slot = std::get_if<Memory::Slot*>(&inputs[index]);
    if (slot != nullptr && (*slot)->writes > 0) {
      add_output(updated_name(program.graph.inputs[index].name), inputs[index]);
    }
  }
  results = region.finish(results);
  ops::yield(region.builder(), results);
}

TorchModel import_program(const Program& program, const SymbolRanges& dims) {
  require_supported_ops(program);
  Types types = input_types(program);
  const Substitution ranges = narrowing(types, dims);
  for (TensorType& type : types) {
    type.shape = substitute(type.shape, ranges);
  }
  TorchModel model{.module = translate_until_settled(
                       types, [&](Module& module) { translate(program, module); })};
  for_each_node(program.graph, [&](const SourceNode& node) {
    ++model.source_ops[std::string(without_overload(node.op))];
  });
  return model;
}

}  // namespace
}  // namespace from_torch

// The first member's name is at the start of the file, and the directory at its end.
bool looks_like_torch_archive(std::string_view contents) {
  constexpr std::size_t kSampleSize = std::size_t{1} << 12U;
  constexpr auto kMembers = std::to_array<std::string_view>(
      {"/data.pkl", "/data/weights/", "/data/aotinductor/", "/archive_format", "/models/model.json",
       "serialized_exported_program.json"});
  const std::string_view head = contents.substr(0, kSampleSize);
  const std::string_view tail = contents.substr(contents.size() - head.size());
  return contents.starts_with("PK\x03\x04") &&
         std::ranges::any_of(kMembers, [&](std::string_view member) {
           return head.find(member) != std::string_view::npos ||
                  tail.find(member) != std::string_view::npos;
         });
}

TorchModel import_torch(const std::filesystem::path& path, const TorchImportOptions& options) {
  const auto file = MappedFile::open(path);
  return with_context([&] { return path.string(); },
                      [&] {
                        return from_torch::import_program(
                            from_torch::read_with_replacements(file, options), options.dims);
                      });
}

}  // namespace mxc
