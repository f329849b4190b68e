#include "kernels/cpu/attention/survey.h"

#include <algorithm>

#include "ir/ops/relative_attention.h"
#include "kernels/cpu/system/parallel.h"

namespace mxc::cpu {
namespace {

constexpr std::size_t kBatchAxis = 0;
constexpr std::size_t kHeadAxis = 1;
constexpr std::size_t kQueryAxis = 2;

// What holds for the queries of both. A NaN margin comes with all keys live, so it may be lost.
KeySpan common(const KeySpan& a, const KeySpan& b) {
  return {.live = {.begin = std::min(a.live.begin, b.live.begin),
                   .end = std::max(a.live.end, b.live.end)},
          .margin = std::min(a.margin, b.margin),
          .plain = overlap(a.plain, b.plain)};
}

}  // namespace

ScoreOperand::ScoreOperand(const Signature& signature, std::size_t operand)
    : operand_(operand), present_(signature.has(operand)) {
  if (present_) {
    const Layout& layout = signature.operand(operand);
    const std::int64_t added = std::ssize(strides_) - layout.rank();
    for (std::int64_t axis = 0; axis < layout.rank(); ++axis) {
      strides_[added + axis] = layout.shape[axis] > 1 ? layout.strides[axis] : 0;
    }
  }
}

Survey::Survey(const Signature& signature, const HeadForm& form, ScratchPlan& scratch)
    : form_(form),
      bias_(signature, ops::kAttentionBiasOperand),
      mask_(signature, ops::kAttentionMaskOperand),
      query_mask_(signature, ops::kQueryMaskOperand) {
  const Extents& shape = signature.result().shape;
  batches_ = varies_along(kBatchAxis) ? shape[0] : 1;
  heads_ = varies_along(kHeadAxis) ? shape[2] : 1;
  if (signature.has(ops::kDistanceBiasOperand)) {
    const Layout& layout = signature.operand(ops::kDistanceBiasOperand);
    distance_bias_stride_ = layout.shape[0] > 1 ? layout.strides[0] : 0;
    counts_distance_bias_ = distance_bias_stride_ == 0 && heads_ == 1;
  }
  by_query_ = varies_along(kQueryAxis) || counts_distance_bias_;
  const bool has_terms =
      bias_.present() || mask_.present() || query_mask_.present() || counts_distance_bias_;
  // Terms that nothing shares would only be read twice.
  if (has_terms && uses_tiles(form.queries, form.keys) && (heads_ == 1 || !by_query_)) {
    panels_ = by_query_ ? ceil_div(form.queries, form.routines->panel_width) : 1;
    spans_ = scratch.shared<KeySpan>(batches_ * heads_ * panels_);
    reversed_bias_ = scratch.shared<float>(counts_distance_bias_ ? form.queries + form.keys : 0);
  }
}

void Survey::run(const Launch& launch, const TilePlan& tiles) const {
  if (panels_ == 0) {
    return;
  }
  float* const reversed_bias = counts_distance_bias_ ? reversed_bias_.in(launch) : nullptr;
  if (counts_distance_bias_) {
    const auto* bias = launch.operand<float>(ops::kDistanceBiasOperand);
    std::reverse_copy(bias, bias + form_.queries + form_.keys - 1, reversed_bias);
  }
  const std::int64_t cost = form_.keys * (by_query_ ? form_.routines->panel_width : 1);
  parallel_for(launch, batches_ * heads_ * panels_, cost, [&](Range items, int thread) {
    for (std::int64_t item = items.begin; item < items.end; ++item) {
      spans_.in(launch)[item] =
          survey_panel(terms(launch, item / panels_ / heads_, item / panels_ % heads_),
                       reversed_bias, item % panels_, tiles.term_buffers(launch, thread));
    }
  });
}

void Survey::describe(const Launch& launch, std::int64_t batch, std::int64_t index,
                      Head& head) const {
  head.terms = terms(launch, batch, index);
  if (const auto* bias = launch.operand<float>(ops::kDistanceBiasOperand)) {
    head.distance_bias = bias + (index * distance_bias_stride_);
  }
  if (panels_ > 0) {
    const std::int64_t first = ((batch % batches_ * heads_) + (index % heads_)) * panels_;
    head.spans = {.data = spans_.in(launch) + first, .stride = by_query_ ? 1 : 0};
    head.spans_count_distance_bias = counts_distance_bias_;
  }
}

bool Survey::varies_along(std::size_t axis) const {
  return bias_.varies_along(axis) || mask_.varies_along(axis) || query_mask_.varies_along(axis);
}

ScoreTerms Survey::terms(const Launch& launch, std::int64_t batch, std::int64_t head) const {
  return {.bias = bias_.grid<float>(launch, batch, head),
          .mask = mask_.grid<std::uint8_t>(launch, batch, head),
          .query_mask = query_mask_.grid<std::uint8_t>(launch, batch, head),
          .masked_score = form_.masked_score};
}

KeySpan Survey::survey_panel(const ScoreTerms& terms, const float* reversed_bias,
                             std::int64_t panel, TermBuffers buffers) const {
  const auto survey_query = [&](std::int64_t query) {
    return form_.routines->survey(
        terms.row(query, {.end = form_.keys}, buffers),
        reversed_bias != nullptr ? reversed_bias + (form_.queries - 1 - query) : nullptr,
        form_.keys);
  };
  const std::int64_t first = panel * form_.routines->panel_width;
  const std::int64_t end = std::min(first + form_.routines->panel_width, form_.queries);
  KeySpan span = survey_query(first);
  for (std::int64_t query = first + 1; by_query_ && query < end; ++query) {
    span = common(span, survey_query(query));
  }
  return span;
}

}  // namespace mxc::cpu
