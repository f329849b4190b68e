// Ops that keep every element where it is.
#include <array>

#include "frontends/torch/ops/table.h"
#include "ir/ops/layout.h"
#include "ir/ops/source.h"

namespace mxc::from_torch {
namespace {

Values identity(Call& call) { return {call.tensor()}; }

Values dropout(Call& call) {
  const bool drops = call.get<double>("p") != 0;
  require(!call.get<bool>("train", true) || !drops,
          "dropout is random in training; call model.eval() before exporting");
  // The forms that work in place have another name for it.
  return {call.tensor(call.has("self") ? "self" : "input")};
}

// The mask keeps everything.
Values dropout_with_mask(Call& call) {
  Value* x = dropout(call).front();
  return {x,
          ops::broadcast(call.builder(), ops::scalar(call.builder(), DType::kBool, 1), x->shape())};
}

Values to(Call& call) {
  for (const std::string_view name : {"dtype", "other", "non_blocking", "copy", "pin_memory"}) {
    call.ignore(name);
  }
  return {call.tensor().cast(call.result_dtype())};
}

Values copy(Call& call) {
  call.ignore("non_blocking");
  const Formula self = call.tensor();
  return {ops::broadcast(call.builder(), call.operand("src", self->dtype()), self->shape())};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"_to_copy", to},
    {"alias", identity, Aliasing::kView},
    {"alpha_dropout", dropout, Aliasing::kView},
    {"clone", identity},
    {"contiguous", identity, Aliasing::kViewOrCopy},
    {"copy", copy},
    {"detach", identity, Aliasing::kView},
    {"dropout", dropout, Aliasing::kView},
    {"feature_alpha_dropout", dropout, Aliasing::kView},
    {"feature_dropout", dropout, Aliasing::kView},
    {"lift_fresh", identity, Aliasing::kView},
    {"lift_fresh_copy", identity},
    {"native_dropout", dropout_with_mask},
    {"positive", identity, Aliasing::kView},
    {"resolve_conj", identity, Aliasing::kView},
    {"resolve_neg", identity, Aliasing::kView},
    {"to", to, Aliasing::kViewOrCopy},
    {"type_as", to, Aliasing::kViewOrCopy},
});

}  // namespace

Converters identity_converters() { return kConverters; }

}  // namespace mxc::from_torch
