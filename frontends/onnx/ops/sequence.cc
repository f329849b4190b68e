// Sequences of tensors, whose lengths and positions must be known when compiling.
#include <array>

#include "frontends/common/axes.h"
#include "frontends/common/slice.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/assembly.h"
#include "ir/ops/source.h"
#include "ir/support/limits.h"

namespace mxc::from_onnx {
namespace {

// The position that an input gives, which must be below `limit`. A negative one counts from the
// end.
std::int64_t position_in(Call& call, std::size_t index, const Values& sequence,
                         std::int64_t limit) {
  const std::int64_t position = call.integer(index);
  const std::int64_t length = std::ssize(sequence);
  require(position >= -length && position < limit, "a sequence of {} has no position {}", length,
          position);
  return position < 0 ? position + length : position;
}

Values split_to_sequence(Call& call) {
  Builder& builder = call.builder();
  Value* x = call.input(0);
  const std::int64_t axis = call.get_axis(0, x->rank());
  const bool keeps_axis = call.get_flag("keepdims", true) || call.has_input(1);
  if (call.has_input(1) && call.input(1)->rank() > 0) {
    return split_into(builder, x, axis, call.dims(1));
  }
  const Dim size = call.has_input(1) ? call.dim(1) : 1;
  builder.assume(at_least(size, 1), "parts of a positive size");
  const Dim count = divide_exactly(x->dim(axis), size).value_or(ceil_div(x->dim(axis), size));
  const std::int64_t length = to_integers({count}, "the number of parts").front();
  limits::kSequenceLength.check(length);  // Each part becomes a node.
  Values parts = split_into(builder, x, axis, chunk_sizes(x->dim(axis), size, length));
  for (Value*& part : parts) {
    part = keeps_axis ? part : squeeze(builder, part, {axis});
  }
  return parts;
}

Values concat_from_sequence(Call& call) {
  Values parts = call.sequence(0);
  require(!parts.empty(), "the sequence is empty");
  const auto axis = call.get<std::int64_t>("axis");
  if (call.get_flag("new_axis")) {
    for (Value*& part : parts) {
      part = unsqueeze(call.builder(), part, {axis});
    }
  }
  return {ops::concat(call.builder(), parts, normalize_axis(axis, parts.front()->rank()))};
}

Values construct(Call& call) { return call.inputs(); }

Values empty(Call& call) {
  call.ignore("dtype");
  return {};
}

Values at(Call& call) {
  const Values sequence = call.sequence(0);
  return {sequence[position_in(call, 1, sequence, std::ssize(sequence))]};
}

Values insert(Call& call) {
  Values sequence = call.sequence(0);
  const std::int64_t end = std::ssize(sequence);
  const std::int64_t position = call.has_input(2) ? position_in(call, 2, sequence, end + 1) : end;
  sequence.insert(sequence.begin() + position, call.input(1));
  return sequence;
}

Values erase(Call& call) {
  Values sequence = call.sequence(0);
  require(!sequence.empty(), "the sequence is empty");
  const std::int64_t end = std::ssize(sequence);
  sequence.erase(sequence.begin() +
                 (call.has_input(1) ? position_in(call, 1, sequence, end) : end - 1));
  return sequence;
}

Values length(Call& call) {
  return {ops::dims(call.builder(), {std::ssize(call.sequence(0))}, {})};
}

// The body takes an element of each sequence, and each tensor whole.
Operands map(Call& call) {
  const auto body = call.get<Subgraph>("body");
  const Operands given = call.operands_from(0);
  const std::size_t length = call.sequence(0).size();
  std::vector<Values> results(body->outputs.size());
  for (std::size_t position = 0; position < length; ++position) {
    Operands inputs = given;
    for (Operand& input : inputs) {
      if (const Values* sequence = std::get_if<Values>(&input)) {
        require(sequence->size() == length, "its sequences differ in length");
        input = Operand((*sequence)[position]);
      }
    }
    const Operands outputs = call.translate(call.block(), *body, inputs);
    for (std::size_t i = 0; i < results.size(); ++i) {
      results[i].push_back(as_tensor(outputs[i]));
    }
  }
  return {results.begin(), results.end()};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"ConcatFromSequence", concat_from_sequence},
    {"SequenceAt", at},
    {"SequenceConstruct", construct, Makes::kSequence},
    {"SequenceEmpty", empty, Makes::kSequence},
    {"SequenceErase", erase, Makes::kSequence},
    {"SequenceInsert", insert, Makes::kSequence},
    {"SequenceLength", length},
    {"SequenceMap", map},
    {"SplitToSequence", split_to_sequence, Makes::kSequence},
});

}  // namespace

Converters sequence_converters() { return kConverters; }

}  // namespace mxc::from_onnx
