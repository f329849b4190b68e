// Attention on sequences of different lengths.
//
// Their work is laid end to end on a line, measured in cycles, and threads are given stretches of
// that line. A task, which is a part of one head, belongs to the stretch in which it starts.
#include "ir/ops/packed_attention.h"

#include <algorithm>
#include <span>

#include "kernels/cpu/attention/attention.h"
#include "kernels/cpu/attention/form.h"
#include "kernels/cpu/attention/tiles.h"
#include "kernels/cpu/system/parallel.h"

namespace mxc::cpu {
namespace {

// Each thread gets at least about this many tasks, so that threads finish together.
constexpr std::int64_t kTasksForThread = 4;

struct Sequence {
  std::int64_t end() const { return start + (tasks * task_cost); }
  // How many of its tasks start before this point of the line.
  std::int64_t tasks_before(std::int64_t point) const {
    return std::min(ceil_div(std::max<std::int64_t>(point - start, 0), task_cost), tasks);
  }

  Range queries;
  Range keys;
  KeySpan span;
  std::int64_t parts = 0;  // Of the queries of each head.
  std::int64_t tasks = 0;
  std::int64_t task_cost = 0;
  std::int64_t start = 0;
};

class PackedAttention {
 public:
  PackedAttention(const HeadForm& form, const Dim& longest, const Signature& signature,
                  ScratchPlan& scratch)
      : views_(signature),
        longest_(longest.evaluate(signature.bindings)),
        tiles_(views_.sized(form, longest_, longest_), scratch),
        count_(signature.operand(ops::kQueryStartsOperand).size() - 1),
        sequences_(scratch.shared<Sequence>(count_)) {}

  void operator()(const Launch& launch) const {
    const std::span sequences(sequences_.in(launch), count_);
    read_starts(launch, sequences);
    lay_out(sequences, launch.stream.threads());
    parallel_for(launch, sequences.back().end(), 1, [&](Range stretch, int thread) {
      TileWorker worker(tiles_, launch, thread);
      for (auto sequence = std::ranges::upper_bound(sequences, stretch.begin, {}, &Sequence::end);
           sequence != sequences.end() && sequence->start < stretch.end; ++sequence) {
        const std::int64_t end = sequence->tasks_before(stretch.end);
        for (std::int64_t task = sequence->tasks_before(stretch.begin); task < end; ++task) {
          worker.attend(
              head_of(launch, *sequence, task),
              tiles_.part(sequence->queries.size(), sequence->parts, task % sequence->parts),
              head_of(launch, *sequence, std::min(task + 1, sequence->tasks - 1)));
        }
      }
    });
  }

 private:
  void read_starts(const Launch& launch, std::span<Sequence> sequences) const {
    const auto checked = [&](std::size_t operand, std::int64_t rows) {
      const std::span starts(launch.operand<std::int64_t>(operand), count_ + 1);
      ops::check_starts(starts, rows, longest_);
      return starts;
    };
    const std::span queries = checked(ops::kQueryStartsOperand, views_.query.positions);
    const std::span keys = checked(ops::kKeyStartsOperand, views_.key.positions);
    for (std::int64_t i = 0; i < count_; ++i) {
      Sequence& sequence = sequences[i];
      sequence = {.queries = {.begin = queries[i], .end = queries[i + 1]},
                  .keys = {.begin = keys[i], .end = keys[i + 1]}};
      const Range all{.end = sequence.keys.size()};
      sequence.span = tiles_.form().routines->survey(terms_of(launch, sequence).row(0, all, {}),
                                                     nullptr, all.size());
    }
  }

  void lay_out(std::span<Sequence> sequences, int threads) const {
    std::int64_t total = 0;
    for (const Sequence& sequence : sequences) {
      total += views_.query.heads * tiles_.cost(sequence.queries.size(), sequence.keys.size());
    }
    const std::int64_t dearest_task =
        threads > 1 ? ceil_div(total, kTasksForThread * threads) : total;
    std::int64_t start = 0;
    for (Sequence& sequence : sequences) {
      const std::int64_t head_cost = tiles_.cost(sequence.queries.size(), sequence.keys.size());
      sequence.parts = tiles_.parts(sequence.queries.size(), ceil_div(head_cost, dearest_task));
      sequence.tasks = views_.query.heads * sequence.parts;
      sequence.task_cost = ceil_div(head_cost, std::max<std::int64_t>(sequence.parts, 1));
      sequence.start = start;
      start = sequence.end();
    }
  }

  ScoreTerms terms_of(const Launch& launch, const Sequence& sequence) const {
    const auto of_keys = [&]<typename T>(const T* data) {
      return ScoreGrid<T>{.data = data != nullptr ? data + sequence.keys.begin : nullptr,
                          .key_stride = 1};
    };
    return {.bias = of_keys(launch.operand<float>(ops::kPackedBiasOperand)),
            .mask = of_keys(launch.operand<std::uint8_t>(ops::kPackedMaskOperand)),
            .masked_score = tiles_.form().masked_score};
  }

  Head head_of(const Launch& launch, const Sequence& sequence, std::int64_t task) const {
    Head head = views_.head(launch, 0, task / sequence.parts, sequence.queries, sequence.keys);
    head.terms = terms_of(launch, sequence);
    head.spans = {.data = &sequence.span};
    return head;
  }

  HeadViews views_;
  std::int64_t longest_;
  TilePlan tiles_;
  std::int64_t count_;
  ScratchArray<Sequence> sequences_;
};

Kernel make(const Node& node, const KernelContext& context) {
  const HeadForm form = form_of(node, context.simd);
  return {.name = kernel_name(form),
          .access = {Access::kRows, Access::kRows, Access::kRows},
          .prepare = prepare_as<PackedAttention>(form, node.get(attr::kLongest))};
}

}  // namespace

const KernelFactory kPackedAttentionKernel{.refusal = refuse_unless_f32, .make = make};

}  // namespace mxc::cpu
