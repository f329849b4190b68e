// Runs a program of elementwise ops, which it finds in its parameter.
//
// A thread computes several elements at once, in groups of neighbours, so the cost of decoding an
// instruction is shared. The latest result stays in registers. A value that is needed later goes to
// a slot in shared memory, 16 bytes a group, which only its own thread touches.
//
// An operand is read by vectors where its strides and address allow, and else by elements. The
// sizes are reasoned, not measured.
#include <algorithm>
#include <bit>

#include "kernels/cuda/device/queue.h"
#include "kernels/cuda/elementwise/functions.cuh"
#include "kernels/cuda/elementwise/wide.cuh"

namespace mxc::cuda {
namespace {

constexpr int kThreads = 128;

struct FloatMachine {
  using Value = float;
  static constexpr int kGroupSize = 4;
  static constexpr int kGroups = 2;
  using Lanes = Vector<Value, kGroupSize * kGroups>;

  template <typename Visitor>
  static MXC_DEVICE void visit(DType dtype, const Visitor& visitor) {
    visit_narrow_element(dtype, visitor);
  }
  template <typename T>
  static MXC_DEVICE Value from_element(T element) {
    return to_number<float>(element);
  }
  template <typename T>
  static MXC_DEVICE T to_element(Value value) {
    return convert_to<T>(value);
  }
  static MXC_DEVICE Value from_bits(std::uint64_t bits) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  }

  // Only a cast rounds to 16 bits.
  static MXC_DEVICE Lanes compute(const Instruction& instruction, const Lanes& a, const Lanes& b,
                                  const FaultSite& /*fault*/) {
    if (instruction.opcode != Opcode::kCast) {
      return compute_floats(instruction.opcode, a, b);
    }
    Lanes result;
    visit(instruction.result_type, [&]<typename T>(T) {
      result = map_lanes(a, b, [](float x) { return from_element(to_element<T>(x)); });
    });
    return result;
  }
};

struct WideMachine {
  using Value = Wide;
  static constexpr int kGroupSize = 2;
  static constexpr int kGroups = 1;
  using Lanes = Vector<Value, kGroupSize * kGroups>;
  using Doubles = Vector<double, kGroupSize * kGroups>;

  template <typename Visitor>
  static MXC_DEVICE void visit(DType dtype, const Visitor& visitor) {
    visit_element(dtype, visitor);
  }
  template <typename T>
  static MXC_DEVICE Value from_element(T element) {
    return to_wide(element);
  }
  template <typename T>
  static MXC_DEVICE T to_element(Value value) {
    return from_wide<T>(value);
  }
  static MXC_DEVICE Value from_bits(std::uint64_t bits) { return bits; }

  // As the interpreter does: in 64 bits, and then converted to the result's type.
  static MXC_DEVICE Lanes compute(const Instruction& instruction, const Lanes& a, const Lanes& b,
                                  const FaultSite& fault) {
    const bool floats = holds_floats(instruction.operand_type);
    const bool has_sign = instruction.operand_type != DType::kU64;
    const Integers integers(has_sign, fault);
    Lanes result =
        floats ? std::bit_cast<Lanes>(compute_floats(instruction.opcode, std::bit_cast<Doubles>(a),
                                                     std::bit_cast<Doubles>(b)))
               : map_lanes(a, b, [&](Wide x, Wide y) {
                   return integers.compute(instruction.opcode, x, y);
                 });
    visit(instruction.result_type, [&]<typename T>(T) {
      result = map_lanes(result, result, [&](Wide x) {
        if (floats) {
          return to_wide(convert_to<T>(std::bit_cast<double>(x)));
        }
        return to_wide(has_sign ? convert_to<T>(static_cast<std::int64_t>(x)) : convert_to<T>(x));
      });
    });
    return result;
  }
};

// How the elements of a group lie in an operand.
enum class Spacing : std::uint8_t { kVector, kEven, kUneven };

struct Parameters : ProgramArguments {
  std::array<Spacing, kMostOperands> spacings = {};
  bool result_is_aligned = false;
};
static_assert(sizeof(Parameters) < 4096);

// One thread's share of the work. Group g of thread t is number g · kThreads + t of its block.
template <typename M>
class Worker {
 public:
  using Lanes = M::Lanes;
  using Group = Vector<typename M::Value, M::kGroupSize>;
  static constexpr int kGroupStride = kThreads * M::kGroupSize;
  static constexpr int kBlockElements = kGroupStride * M::kGroups;
  static constexpr int kSlotBytes = kThreads * sizeof(Lanes);

  explicit MXC_DEVICE Worker(const Parameters& p)
      : p_(&p),
        first_((std::int64_t{block_index()} * kBlockElements) +
               (std::int64_t{thread_index()} * M::kGroupSize)) {}

  MXC_DEVICE void run() const {
    if (first_ >= p_->size) {
      return;
    }
    Lanes latest{};
#pragma unroll 1
    for (int i = 0; i < p_->code.length; ++i) {
      const Instruction instruction = p_->code.instructions[i];
      latest =
          instruction.opcode == Opcode::kLoad ? read(instruction) : execute(instruction, latest);
      if (instruction.slot != kNoSlot) {
        keep(instruction.slot, latest);
      }
    }
    write(p_->code.instructions[p_->code.length - 1].result_type, latest);
  }

 private:
  using Groups = std::array<Group, M::kGroups>;
  using Offsets = std::array<std::int64_t, M::kGroupSize * M::kGroups>;

  // Lanes beyond the end repeat elements that exist, so they read and report nothing new.
  MXC_DEVICE std::int64_t start_of(int group) const {
    const std::int64_t start = first_ + (std::int64_t{group} * kGroupStride);
    return start < p_->size ? start : first_;
  }
  MXC_DEVICE bool has_whole_groups() const {
    return start_of(M::kGroups - 1) + M::kGroupSize <= p_->size;
  }

  static MXC_DEVICE Group* slot_address(int slot, int group) {
    return reinterpret_cast<Group*>(shared_memory()) +
           ((((slot * M::kGroups) + group) * kThreads) + thread_index());
  }

  static MXC_DEVICE void keep(int slot, const Lanes& lanes) {
    const auto groups = std::bit_cast<Groups>(lanes);
#pragma unroll
    for (int group = 0; group < M::kGroups; ++group) {
      store(slot_address(slot, group), groups[group]);
    }
  }

  MXC_DEVICE Lanes fetch(std::uint8_t source, const Lanes& latest) const {
    if (source == kPrevious) {
      return latest;
    }
    if (source >= kFirstConstant) {
      const auto constant = M::from_bits(p_->code.constants[source - kFirstConstant]);
      return map_lanes(latest, latest, [&](M::Value) { return constant; });
    }
    Groups groups;
#pragma unroll
    for (int group = 0; group < M::kGroups; ++group) {
      groups[group] = load(slot_address(source, group));
    }
    return std::bit_cast<Lanes>(groups);
  }

  MXC_DEVICE Lanes execute(const Instruction& instruction, const Lanes& latest) const {
    const Lanes a = fetch(instruction.sources[0], latest);
    const Lanes b = fetch(instruction.sources[1], latest);
    if (instruction.opcode != Opcode::kSelect) {
      return M::compute(instruction, a, b, p_->fault);
    }
    Lanes result = fetch(instruction.sources[2], latest);
#pragma unroll
    for (int i = 0; i < M::kGroupSize * M::kGroups; ++i) {
      result[i] = a[i] != 0 ? b[i] : result[i];
    }
    return result;
  }

  MXC_DEVICE Offsets offsets_in(const StridedIndex& index, Spacing spacing) const {
    Offsets offsets;
#pragma unroll
    for (int i = 0; i < M::kGroupSize * M::kGroups; ++i) {
      const int lane = i % M::kGroupSize;
      offsets[i] = lane > 0 && spacing != Spacing::kUneven
                       ? offsets[i - 1] + index.axis(0).stride
                       : index.offset(std::min(start_of(i / M::kGroupSize) + lane, p_->size - 1));
    }
    return offsets;
  }

  MXC_DEVICE Lanes read(const Instruction& instruction) const {
    const StridedOperand& operand = p_->operands[instruction.sources[0]];
    const Spacing spacing =
        has_whole_groups() ? p_->spacings[instruction.sources[0]] : Spacing::kUneven;
    const Offsets offsets = offsets_in(operand.index, spacing);
    Lanes lanes;
    M::visit(instruction.result_type, [&]<typename T>(T) {
      const auto* elements = reinterpret_cast<const T*>(operand.elements);
      std::array<Vector<T, M::kGroupSize>, M::kGroups> groups;
      if (spacing == Spacing::kVector) {
#pragma unroll
        for (int group = 0; group < M::kGroups; ++group) {
          groups[group] = load_vector<M::kGroupSize>(elements + offsets[group * M::kGroupSize]);
        }
      } else {
#pragma unroll
        for (int i = 0; i < M::kGroupSize * M::kGroups; ++i) {
          groups[i / M::kGroupSize][i % M::kGroupSize] = load(elements + offsets[i]);
        }
      }
#pragma unroll
      for (int i = 0; i < M::kGroupSize * M::kGroups; ++i) {
        lanes[i] = M::from_element(groups[i / M::kGroupSize][i % M::kGroupSize]);
      }
    });
    return lanes;
  }

  template <typename T>
  MXC_DEVICE void write_group(std::int64_t start, const Group& group) const {
    T* target = reinterpret_cast<T*>(p_->result);
    Vector<T, M::kGroupSize> elements;
#pragma unroll
    for (int i = 0; i < M::kGroupSize; ++i) {
      elements[i] = M::template to_element<T>(group[i]);
    }
    if (p_->result_is_aligned && start + M::kGroupSize <= p_->size) {
      store_vector(target + start, elements);
      return;
    }
#pragma unroll
    for (int i = 0; i < M::kGroupSize; ++i) {
      if (start + i < p_->size) {
        store(target + start + i, elements[i]);
      }
    }
  }

  MXC_DEVICE void write(DType dtype, const Lanes& lanes) const {
    const auto groups = std::bit_cast<Groups>(lanes);
    M::visit(dtype, [&]<typename T>(T) {
#pragma unroll
      for (int group = 0; group < M::kGroups; ++group) {
        write_group<T>(first_ + (std::int64_t{group} * kGroupStride), groups[group]);
      }
    });
  }

  const Parameters* p_;
  std::int64_t first_;
};

__global__ void __launch_bounds__(kThreads)
    run_float_program(const __grid_constant__ Parameters p) {
  Worker<FloatMachine>(p).run();
}

__global__ void __launch_bounds__(kThreads) run_wide_program(const __grid_constant__ Parameters p) {
  Worker<WideMachine>(p).run();
}

Spacing spacing_of(const ProgramArguments::Operand& operand, int group_size) {
  if (operand.index.has_vectors(group_size) &&
      is_aligned(operand.elements, std::int64_t{group_size} * operand.element_bytes)) {
    return Spacing::kVector;
  }
  return operand.index.keeps_groups(group_size) ? Spacing::kEven : Spacing::kUneven;
}

template <typename M>
void enqueue_on(void (*kernel)(Parameters), const ProgramArguments& arguments, Queue& queue) {
  Parameters p{arguments};
  for (int i = 0; i < p.operand_count; ++i) {
    p.spacings[i] = spacing_of(p.operands[i], M::kGroupSize);
  }
  p.result_is_aligned = is_aligned(p.result, kVectorBytes);
  constexpr int kBlockElements = Worker<M>::kBlockElements;
  queue.launch(kernel,
               {.blocks = (p.size + kBlockElements - 1) / kBlockElements,
                .threads = kThreads,
                .shared_bytes = p.code.slots * Worker<M>::kSlotBytes},
               p);
}

}  // namespace

void enqueue(const ProgramArguments& arguments, Queue& queue) {
  if (arguments.code.machine == Machine::kFloat) {
    enqueue_on<FloatMachine>(run_float_program, arguments, queue);
  } else {
    enqueue_on<WideMachine>(run_wide_program, arguments, queue);
  }
}

}  // namespace mxc::cuda
