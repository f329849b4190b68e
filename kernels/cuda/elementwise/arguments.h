// The launches of elementwise ops. Results are dense, and operands are broadcast to their shape.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ir/kinds.h"
#include "kernels/cuda/fault.h"
#include "kernels/cuda/simt/strided_index.h"

namespace mxc::cuda {

class Queue;

struct StridedOperand {
  const std::byte* elements = nullptr;
  StridedIndex index;
};

// result = activation(x + addend) · factor, all of one type: f16, bf16 or f32.
struct ActivationArguments {
  static constexpr std::string_view kName = "activation";

  std::byte* result = nullptr;
  DType dtype = DType::kF32;
  Activation activation = Activation::kNone;
  StridedOperand x;
  StridedOperand addend;  // These two are left out where their address is null.
  StridedOperand factor;
};
void enqueue(const ActivationArguments& arguments, Queue& queue);

// Each means the op of that name in ir/ops/elementwise.h or ir/ops/activation.h.
enum class Opcode : std::uint8_t {
  kLoad,  // Of the operand whose number is the first source.
  kCast,
  kSelect,
  kEqual,
  kLess,
  kLessEqual,
  kMin,
  kMax,
  // From here on, integers need the wide machine.
  kNeg,
  kAbs,
  kSign,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kPow,
  kFloor,
  kCeil,
  kRound,
  kSqrt,
  kExp,
  kLog,
  kTanh,
  kErf,
  kSigmoid,
  kIsNan,
  kGelu,  // These three are computed in f32.
  kGeluTanh,
  kSilu,
  // From here on, floats do too.
  kSin,
  kCos,
  kRem,
  kNot,
  kAnd,
  kOr,
  kXor,
};

// A source is the number of a slot, or one of these.
inline constexpr std::uint8_t kFirstConstant = 128;
inline constexpr std::uint8_t kPrevious = 255;  // The result of the instruction before.
inline constexpr std::uint8_t kNoSlot = 255;

struct alignas(8) Instruction {
  Opcode opcode = Opcode::kLoad;
  DType operand_type = DType::kF32;  // That of its last source.
  DType result_type = DType::kF32;
  std::uint8_t slot = kNoSlot;  // Where its result is kept for instructions after the next.
  std::array<std::uint8_t, 3> sources = {kPrevious, kPrevious, kPrevious};
};

// What a program's values are held in.
enum class Machine : std::uint8_t {
  kFloat,  // An f32, for bools, bytes and floats of up to 32 bits.
  kWide,   // 64 bits: a double for any float, and else the extended integer.
};

// Straight-line code for one element. The last instruction gives the result.
struct Code {
  static constexpr int kMostInstructions = 64;
  static constexpr int kMostConstants = 32;
  static constexpr int kMostSlots = 12;

  Machine machine = Machine::kFloat;
  int length = 0;
  int slots = 0;
  std::array<Instruction, kMostInstructions> instructions = {};
  std::array<std::uint64_t, kMostConstants> constants = {};  // The bits of the machine's values.
};

struct ProgramArguments {
  static constexpr std::string_view kName = "program";
  static constexpr int kMostOperands = 10;

  struct Operand : StridedOperand {
    int element_bytes = 0;
  };

  std::byte* result = nullptr;
  std::int64_t size = 0;
  FaultSite fault;
  Code code;
  int operand_count = 0;
  std::array<Operand, kMostOperands> operands = {};
};
void enqueue(const ProgramArguments& arguments, Queue& queue);

}  // namespace mxc::cuda
