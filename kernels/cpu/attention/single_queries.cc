#include "kernels/cpu/attention/single_queries.h"

namespace mxc::cpu {

SingleQueries::SingleQueries(const HeadForm& form, ScratchPlan& scratch)
    : form_(form),
      scores_(scratch.per_thread<float>(form.keys)),
      bias_(scratch.per_thread<float>(form.keys)),
      mask_(scratch.per_thread<std::uint8_t>(form.keys)) {}

void SingleQueries::attend(const Launch& launch, int thread, const Head& head,
                           Range queries) const {
  float* const scores = scores_.in(launch, thread);
  for (std::int64_t query = queries.begin; query < queries.end; ++query) {
    score(head, query, scores);
    const TermRow terms =
        head.terms.row(query, {.end = head.key_count}, term_buffers(launch, thread));
    form_.simd->softmax({.x = scores,
                         .result = scores,
                         .length = head.key_count,
                         .mask = terms.mask,
                         .masked_score = terms.masked_score,
                         .bias = terms.bias,
                         .nan_to_zero = form_.nan_to_zero});
    form_.routines->sum_rows(scores, head.values, head.key_count, form_.value_features,
                             head.result.row(query));
  }
}

void SingleQueries::score(const Head& head, std::int64_t query, float* scores) const {
  const auto dot_with_row = [&](const float* x, const PositionTable& positions,
                                std::int64_t distance) {
    float dot = 0;
    if (positions.present()) {
      form_.routines->dot_rows(x, positions.table.from(positions.by_distance.rows[distance], 0), 1,
                               form_.key_features, &dot);
    }
    return dot;
  };
  const float* x = head.queries.row(query);
  form_.routines->dot_rows(x, head.keys, head.key_count, form_.key_features, scores);
  for (std::int64_t key = 0; key < head.key_count; ++key) {
    const std::int64_t distance = head.distance(query, key);
    const float product = scores[key] + dot_with_row(x, head.position_keys, distance) +
                          dot_with_row(head.keys.row(key), head.position_queries, distance);
    scores[key] = (form_.scale * product) +
                  (head.distance_bias != nullptr ? head.distance_bias[distance] : 0);
  }
}

}  // namespace mxc::cpu
