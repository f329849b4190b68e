#include "kernels/cuda/elementwise/program.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <unordered_map>
#include <utility>

#include "ir/clone.h"
#include "ir/folding.h"
#include "ir/ops/activation.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/source.h"

namespace mxc::cuda {
namespace {

using Entry = std::pair<const Op*, Opcode>;

constexpr auto kOpcodes = std::to_array<Entry>({
    {&ops::kAbs, Opcode::kAbs},       {&ops::kAdd, Opcode::kAdd},
    {&ops::kAnd, Opcode::kAnd},       {&ops::kCast, Opcode::kCast},
    {&ops::kCeil, Opcode::kCeil},     {&ops::kCos, Opcode::kCos},
    {&ops::kDiv, Opcode::kDiv},       {&ops::kEqual, Opcode::kEqual},
    {&ops::kErf, Opcode::kErf},       {&ops::kExp, Opcode::kExp},
    {&ops::kFloor, Opcode::kFloor},   {&ops::kIsNan, Opcode::kIsNan},
    {&ops::kLess, Opcode::kLess},     {&ops::kLessEqual, Opcode::kLessEqual},
    {&ops::kLog, Opcode::kLog},       {&ops::kMax, Opcode::kMax},
    {&ops::kMin, Opcode::kMin},       {&ops::kMul, Opcode::kMul},
    {&ops::kNeg, Opcode::kNeg},       {&ops::kNot, Opcode::kNot},
    {&ops::kOr, Opcode::kOr},         {&ops::kPow, Opcode::kPow},
    {&ops::kRem, Opcode::kRem},       {&ops::kRound, Opcode::kRound},
    {&ops::kSelect, Opcode::kSelect}, {&ops::kSigmoid, Opcode::kSigmoid},
    {&ops::kSign, Opcode::kSign},     {&ops::kSin, Opcode::kSin},
    {&ops::kSqrt, Opcode::kSqrt},     {&ops::kSub, Opcode::kSub},
    {&ops::kTanh, Opcode::kTanh},     {&ops::kXor, Opcode::kXor},
});

std::optional<Opcode> opcode_of(const Node& node) {
  if (node.is(ops::kGelu) && node.result()->dtype() != DType::kF64) {
    return node.get(attr::kGeluForm) == GeluForm::kErf ? Opcode::kGelu : Opcode::kGeluTanh;
  }
  if (node.is(ops::kSilu) && node.result()->dtype() != DType::kF64) {
    return Opcode::kSilu;
  }
  const auto* entry = std::ranges::find(kOpcodes, &node.op(), &Entry::first);
  return entry != kOpcodes.end() ? std::optional(entry->second) : std::nullopt;
}

// The same value in cheaper ops, or null. Bools then need no integer instruction but `xor`.
Value* cheaper_form(Builder& builder, const Node& node) {
  if (node.is(ops::kPow) && splat_of(node.operand(1)) == 2 &&
      node.operand(0)->type() == node.result()->type()) {
    return builder.create(ops::kMul, {node.operand(0), node.operand(0)});
  }
  if (!node.is_any({&ops::kNot, &ops::kAnd, &ops::kOr}) || node.result()->dtype() != DType::kBool) {
    return nullptr;
  }
  Value* x = node.operand(0);
  if (node.is(ops::kNot)) {
    return builder.create(ops::kEqual, {x, ops::scalar(builder, DType::kBool, 0)});
  }
  Value* y = node.operand(1);
  return builder.create(ops::kSelect, node.is(ops::kAnd) ? Values{x, y, x} : Values{x, x, y});
}

// Fills `graph` with what the node computes, decomposed until each op has an opcode, if it can be.
// There is an argument for each operand, but scalar constants are copied in.
void flatten(Graph& graph, const Node& node) {
  Builder builder(graph);
  Values operands;
  for (const Value* operand : node.operands()) {
    Value* argument = graph.add_argument(operand->type());
    const Constant* scalar = scalar_of(operand);
    operands.push_back(scalar != nullptr ? ops::constant(builder, *scalar) : argument);
  }
  ops::yield(builder, node.is(ops::kFused)
                          ? Cloner().inline_graph(builder, node.region(0), operands)
                          : builder.create_node(node.op(), operands, node.attributes()).results());
  for (Node* inner = graph.first(); inner != nullptr;) {
    Builder before = Builder::before(*inner);
    if (Value* cheaper = cheaper_form(before, *inner);
        cheaper != nullptr && cheaper->type() == inner->result()->type()) {
      inner->result()->replace_uses_with(cheaper);
    }
    const bool decompose =
        inner->op().traits.elementwise && inner->op().is_composite() && !opcode_of(*inner);
    inner = decompose ? decompose_in_place(*inner) : inner->next();
  }
  erase_dead_nodes(graph);
}

bool fits_float_machine(const Instruction& instruction) {
  const auto is_narrow = [](DType dtype) {
    return is_float(dtype) ? dtype != DType::kF64 : byte_width(dtype) == 1;
  };
  const DType from = instruction.operand_type;
  const DType to = instruction.result_type;
  const bool wraps = instruction.opcode == Opcode::kCast && is_integer(from) && is_integer(to);
  return is_narrow(from) && is_narrow(to) && !wraps &&
         instruction.opcode < (is_float(from) ? Opcode::kSin : Opcode::kNeg);
}

std::uint64_t bits_of(const Tensor& scalar, Machine machine) {
  if (machine == Machine::kFloat) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(scalar.values<double>().front()));
  }
  return visit_wide(scalar.dtype(), [&]<Wide T>() {
    return std::bit_cast<std::uint64_t>(scalar.values<T>().front());
  });
}

// Turns a flat graph into code. Each step computes one value: a node's result, or an argument,
// which is loaded just before its first use.
class Assembler {
 public:
  std::optional<Program> assemble(const Graph& graph) {
    if (!order_steps(graph) || steps_.size() > Code::kMostInstructions) {
      return std::nullopt;
    }
    Code& code = program_.code;
    for (std::size_t step = 0; step < steps_.size(); ++step) {
      code.instructions.at(code.length++) = encode(step);
    }
    if (constants_.size() > Code::kMostConstants || slot_ends_.size() > Code::kMostSlots ||
        program_.loaded.size() > ProgramArguments::kMostOperands) {
      return std::nullopt;
    }
    code.slots = static_cast<int>(slot_ends_.size());
    const bool lean =
        std::ranges::all_of(std::span(code.instructions).first(code.length), fits_float_machine);
    code.machine = lean ? Machine::kFloat : Machine::kWide;
    for (std::size_t i = 0; i < constants_.size(); ++i) {
      code.constants.at(i) = bits_of(scalar_of(constants_[i])->load(), code.machine);
    }
    return program_;
  }

 private:
  bool order_steps(const Graph& graph) {
    for (const Node& node : graph) {
      if (node.is(ops::kYield) ||
          (node.is(ops::kConstant) && scalar_of(node.result()) != nullptr)) {
        continue;
      }
      if (!opcode_of(node)) {
        return false;
      }
      for (const Value* operand : node.operands()) {
        if (operand->producer() == nullptr && std::ranges::find(steps_, operand) == steps_.end()) {
          steps_.push_back(operand);
        }
      }
      for (const Value* operand : node.operands()) {
        last_use_[operand] = steps_.size();
      }
      steps_.push_back(node.result());
    }
    return !steps_.empty() && graph.results().size() == 1 && graph.results()[0] == steps_.back();
  }

  Instruction encode(std::size_t step) {
    const Value* value = steps_[step];
    Instruction instruction{.operand_type = value->dtype(), .result_type = value->dtype()};
    if (const Node* node = value->producer()) {
      instruction.opcode = opcode_of(*node).value();
      instruction.operand_type = node->operands().back()->dtype();
      for (std::size_t i = 0; i < node->operands().size(); ++i) {
        instruction.sources.at(i) = source_of(node->operand(i), step);
      }
    } else {
      instruction.sources[0] = program_.loaded.size();
      program_.loaded.push_back(value->index());
    }
    if (const std::size_t last_use = last_use_[value]; last_use > step + 1) {
      instruction.slot = slots_[value] = take_slot(step, last_use);
    }
    return instruction;
  }

  std::uint8_t source_of(const Value* value, std::size_t step) {
    if (scalar_of(value) != nullptr) {
      constants_.push_back(value);
      return kFirstConstant + constants_.size() - 1;
    }
    return value == steps_[step - 1] ? kPrevious : slots_.at(value);
  }

  // An instruction reads its sources before it writes, so it may take the slot of one of them.
  std::uint8_t take_slot(std::size_t step, std::size_t last_use) {
    auto slot = std::ranges::find_if(slot_ends_, [&](std::size_t end) { return end <= step; });
    if (slot == slot_ends_.end()) {
      slot = slot_ends_.emplace(slot);
    }
    *slot = last_use;
    return slot - slot_ends_.begin();
  }

  Program program_;
  std::vector<const Value*> steps_;
  std::vector<const Value*> constants_;
  std::unordered_map<const Value*, std::size_t> last_use_;
  std::unordered_map<const Value*, std::uint8_t> slots_;
  std::vector<std::size_t> slot_ends_;  // The last step that reads each slot's present value.
};

}  // namespace

const Constant* scalar_of(const Value* value) {
  const Constant* constant = constant_of(value);
  return constant != nullptr && constant->size() == 1 ? constant : nullptr;
}

std::optional<Program> Program::of(const Node& node) {
  if (node.is(ops::kFused) && !node.region(0).guards().empty()) {
    return std::nullopt;
  }
  Graph graph;
  flatten(graph, node);
  return Assembler().assemble(graph);
}

}  // namespace mxc::cuda
