#include "frontends/onnx/import.h"

#include <algorithm>
#include <exception>
#include <iterator>
#include <set>

#include "frontends/onnx/file/reader.h"
#include "frontends/onnx/graph/signature.h"
#include "frontends/onnx/graph/translator.h"
#include "frontends/onnx/ops/table.h"
#include "ir/contract.h"
#include "ir/ops/control.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/source.h"
#include "ir/verifier.h"

namespace mxc {
namespace {

using from_onnx::Signature;
using from_onnx::SourceModel;

// Real models settle in two or three rounds. Stopping early only leaves some guards in place.
constexpr int kMaxRounds = 16;

Module empty_module(const SourceModel& model, const Signature& signature) {
  Module module{.input_names = signature.names,
                .output_names = model.graph.outputs,
                .frozen_inputs = signature.frozen,
                .metadata = model.metadata};
  for (const TensorType& type : signature.types) {
    module.graph->add_argument(type);
  }
  return module;
}

Module outline_of(const SourceModel& model, const Signature& signature) {
  Module module = empty_module(model, signature);
  Builder builder(*module.graph);
  builder.set_origin(
      Origin("the graph is specialised for the values of its inputs before it runs"));
  ops::assert_true(builder, ops::scalar(builder, DType::kBool, 0));
  Value* nothing = ops::constant(builder, Tensor(DType::kU8, {0}));
  ops::yield(builder, Values(module.output_names.size(), nothing));
  return module;
}

// A translation's guards teach facts about the symbols, such as "length <= 512". Translating again
// with those gives simpler shapes, and may get past a node that could not be translated without.
Module translate_until_settled(const SourceModel& model, Signature signature,
                               const InputValues& fixed, std::set<std::size_t>& wanted) {
  for (int round = 1;; ++round) {
    Module module = empty_module(model, signature);
    std::exception_ptr failure;
    try {
      wanted.clear();
      from_onnx::translate(model, signature.names, fixed, *module.graph, wanted);
    } catch (const Error&) {
      failure = std::current_exception();
    }
    const Substitution facts = solve_guards(*module.graph);
    if (facts.empty() || round == kMaxRounds) {
      if (failure) {
        std::rethrow_exception(failure);
      }
      erase_dead_nodes(*module.graph);
      verify(module);
      return module;
    }
    for (TensorType& type : signature.types) {
      type.shape = substitute(type.shape, facts);
    }
  }
}

bool is_supported(std::string_view op) { return from_onnx::find_converter(op) != nullptr; }

Signature signature_of(const Module& outline) {
  Signature signature{.names = outline.input_names, .frozen = outline.frozen_inputs};
  std::ranges::transform(outline.graph->arguments(), std::back_inserter(signature.types),
                         &Value::type);
  return signature;
}

// Fixes the inputs that a translation asks for, until one asks for no more.
SpecializedModule specialize(const SourceModel& model, const Module& outline,
                             std::span<const Tensor> inputs) {
  require(outline.output_names == model.graph.outputs, "the model is not the one that it was");
  for (InputValues fixed;;) {
    std::set<std::size_t> wanted;
    try {
      Module module = translate_until_settled(model, signature_of(outline), fixed, wanted);
      return {.module = std::move(module), .fixed = std::move(fixed)};
    } catch (const Error&) {
      const std::size_t before = fixed.size();
      for (const std::size_t index : wanted) {
        // A copy, since the caller may reuse its memory.
        const Tensor& input = inputs[index];
        fixed.emplace(index, input.strided_copy(input.shape(), dense_strides(input.shape())));
      }
      if (fixed.size() == before) {
        throw;
      }
    }
  }
}

}  // namespace

Module import_onnx(const std::filesystem::path& path, const OnnxImportOptions& options) {
  const auto file = MappedFile::open(path);
  const auto file_name = [&] { return path.string(); };
  const SourceModel model = with_context(
      file_name, [&] { return from_onnx::read_model(file, is_supported, options.data_paths); });
  if (options.on_data_file) {
    std::ranges::for_each(model.data_files, options.on_data_file);
  }
  const Signature signature =
      with_context(file_name, [&] { return from_onnx::make_signature(model, options); });
  std::set<std::size_t> wanted;
  try {
    return with_context(file_name,
                        [&] { return translate_until_settled(model, signature, {}, wanted); });
  } catch (const Error& error) {
    if (wanted.empty()) {
      throw;
    }
    from_onnx::Names names;
    for (const std::size_t index : wanted) {
      names.push_back(signature.names[index]);
    }
    throw NeedsInputValues(error, std::move(names), outline_of(model, signature));
  }
}

SpecializedModule specialize_onnx(const std::shared_ptr<const MappedFile>& file,
                                  const Module& outline, std::span<const Tensor> inputs) {
  bind_inputs(outline, inputs);
  return with_context(
      [&] { return file->path().string(); },
      [&] { return specialize(from_onnx::read_model(file, is_supported), outline, inputs); });
}

OnnxTensor read_onnx_tensor(const std::filesystem::path& path) {
  const auto file = MappedFile::open(path);
  return with_context([&] { return path.string(); }, [&] { return from_onnx::read_tensor(file); });
}

}  // namespace mxc
