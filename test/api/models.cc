#include "test/api/models.h"

#include "ir/interpreter.h"
#include "ir/text/parser.h"
#include "runtime/file/model_file.h"
#include "test/support/temporary_directory.h"
#include "test/support/tensors.h"

namespace mxc::testing {

std::string compiled(std::string_view text, const Manifest& manifest) {
  const TemporaryDirectory folder;
  OutputFile file(folder / "model.mxc");
  write_model_file(file, parse(text), manifest);
  return std::string(MappedFile::open(file.temporary_path())->text());
}

api::Model model_of(std::string_view text, mxc_target target) {
  const std::string bytes = compiled(text);
  api::ModelOptions options;
  options.target = target;
  return api::Model::load_memory(bytes.data(), bytes.size(), options);
}

Floats floats_of(const mxc_tensor& tensor) {
  const auto* first = api::elements<float>(tensor);
  return {first, first + (api::byte_size(tensor) / sizeof(float))};
}

Integers shape_of(const mxc_tensor& tensor) { return {tensor.shape, tensor.shape + tensor.rank}; }

Floats look_up(api::Session& session, const Integers& ids) {
  Floats y(ids.size() * kLookupWidth);
  session.run_into({api::view(ids.data(), {std::ssize(ids)})},
                   {api::view(y.data(), {std::ssize(ids), kLookupWidth})});
  return y;
}

::testing::AssertionResult is_lookup_of(const Floats& result, const Integers& ids) {
  const Tensors inputs{Tensor::borrow(DType::kI64, {std::ssize(ids)}, ids.data())};
  const Extents shape{std::ssize(result) / kLookupWidth, kLookupWidth};
  return close(Tensors{Tensor::borrow(DType::kF32, shape, result.data())},
               interpret(parse(kLookup), inputs), 1e-5);
}

::testing::AssertionResult failed(mxc_status status, std::string_view message,
                                  mxc_status expected) {
  const std::string_view actual = mxc_last_error();
  if (status == expected && actual.find(message) != std::string_view::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "status " << status << ", last error: " << actual;
}

}  // namespace mxc::testing
