#include "frontends/onnx/import.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "frontends/common/settling.h"
#include "frontends/onnx/file/reader.h"
#include "frontends/onnx/graph/signature.h"
#include "frontends/onnx/graph/translator.h"
#include "frontends/onnx/ops/table.h"
#include "ir/contract.h"
#include "ir/ops/control.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/op_set.h"
#include "ir/ops/source.h"

namespace mxc {
namespace {

using from_onnx::Signature;
using from_onnx::SourceModel;

void copy_interface(const SourceModel& model, const Signature& signature, Module& module) {
  module.input_names = signature.names;
  module.output_names = model.graph.outputs;
  module.frozen_inputs = signature.frozen;
  module.metadata = model.metadata;
}

Module outline_of(const SourceModel& model, const Signature& signature) {
  Module module;
  copy_interface(model, signature, module);
  for (const TensorType& type : signature.types) {
    module.graph->add_argument(type);
  }
  Builder builder(*module.graph);
  builder.set_origin(
      Origin("the graph is specialised for the values of its inputs before it runs"));
  ops::assert_true(builder, ops::scalar(builder, DType::kBool, 0));
  Value* nothing = ops::constant(builder, Tensor(DType::kU8, {0}));
  ops::yield(builder, Values(module.output_names.size(), nothing));
  return module;
}

// After a failure, `wanted` has the inputs whose values the translation has asked for.
Module translate_model(const SourceModel& model, const Signature& signature,
                       const InputValues& fixed, std::set<std::size_t>& wanted) {
  return translate_until_settled(signature.types, [&](Module& module) {
    copy_interface(model, signature, module);
    wanted.clear();
    from_onnx::translate(model, signature.names, fixed, *module.graph, wanted);
  });
}

bool is_supported(std::string_view op) {
  return from_onnx::find_converter(op) != nullptr || ops::find_by_onnx_name(op) != nullptr;
}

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
      Module module = translate_model(model, signature_of(outline), fixed, wanted);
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
    return with_context(file_name, [&] { return translate_model(model, signature, {}, wanted); });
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
