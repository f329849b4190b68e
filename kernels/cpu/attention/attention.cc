// Attention on a batch of sequences of one length, with or without relative positions.
#include "kernels/cpu/attention/attention.h"

#include "ir/ops/relative_attention.h"
#include "kernels/cpu/attention/form.h"
#include "kernels/cpu/attention/positions.h"
#include "kernels/cpu/attention/survey.h"
#include "kernels/cpu/attention/tiles.h"
#include "kernels/cpu/system/parallel.h"

namespace mxc::cpu {
namespace {

HeadForm sized(const HeadForm& attributes, const HeadViews& views, const Signature& signature) {
  const auto table_rows = [&](std::size_t operand) {
    return signature.has(operand) ? signature.operand(operand).shape[1] : 0;
  };
  HeadForm form = views.sized(attributes, views.query.positions, views.key.positions);
  form.position_keys = table_rows(ops::kPositionKeysOperand);
  form.position_queries = table_rows(ops::kPositionQueriesOperand);
  return form;
}

class Attention {
 public:
  Attention(const HeadForm& form, const Signature& signature, ScratchPlan& scratch)
      : views_(signature),
        tiles_(sized(form, views_, signature), scratch),
        survey_(signature, tiles_.form(), scratch),
        position_keys_(signature, ops::kPositionKeysOperand, *form.routines, scratch),
        position_queries_(signature, ops::kPositionQueriesOperand, *form.routines, scratch),
        heads_(signature.result().shape[0] * views_.query.heads),
        parts_(tiles_.parts(views_.query.positions, shares_of_each(heads_, signature.threads))) {}

  void operator()(const Launch& launch) const {
    const std::int64_t queries = views_.query.positions;
    const std::int64_t keys = views_.key.positions;
    const PositionTable position_keys = position_keys_.resolve(launch);
    const PositionTable position_queries = position_queries_.resolve(launch);
    survey_.run(launch, tiles_);
    const auto head_of = [&](std::int64_t task) {
      const std::int64_t batch = task / parts_ / views_.query.heads;
      const std::int64_t index = task / parts_ % views_.query.heads;
      Head head = views_.head(launch, batch, index, {.end = queries}, {.end = keys});
      survey_.describe(launch, batch, index, head);
      head.position_keys = position_keys_.of_head(position_keys, index);
      head.position_queries = position_queries_.of_head(position_queries, index);
      return head;
    };
    const std::int64_t count = heads_ * parts_;
    parallel_for(launch, count, tiles_.cost(queries / parts_, keys), [&](Range tasks, int thread) {
      TileWorker worker(tiles_, launch, thread);
      for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
        worker.attend(head_of(task), tiles_.part(queries, parts_, task % parts_),
                      head_of(std::min(task + 1, count - 1)));
      }
    });
  }

 private:
  HeadViews views_;
  TilePlan tiles_;
  Survey survey_;
  Positions position_keys_;
  Positions position_queries_;
  std::int64_t heads_;  // Of the whole batch.
  std::int64_t parts_;  // Of the queries of each head.
};

Kernel make(const Node& node, const KernelContext& context) {
  using enum Access;
  const HeadForm form = form_of(node, context.simd);
  return {.name = kernel_name(form),
          .access = {kRows, kRows, kRows, kStrided, kStrided, kStrided, kDense, kDense, kDense,
                     kDense, kRows},
          .prepare = prepare_as<Attention>(form)};
}

}  // namespace

const KernelFactory kAttentionKernel{.refusal = refuse_unless_f32, .make = make};

}  // namespace mxc::cpu
