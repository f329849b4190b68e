#include "kernels/cpu/attention/tiles.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace mxc::cpu {
namespace {

// A panel of scores takes half of an L1 cache of 32 KiB.
constexpr std::int64_t kScoresInPanel = 4096;
// With heads of 64, the blocks of queries, keys, values and results take half of an L2 cache of
// 512 KiB. The products with tables of positions need room too.
constexpr std::int64_t kLongestBlock = 256;
constexpr std::int64_t kLongestBlockWithTables = 128;
// Packing the keys costs about as much as this many queries.
constexpr std::int64_t kMostSingleQueries = 3;
// Enough to pay for packing the keys again, and few enough for threads to finish together.
constexpr std::int64_t kMostQueriesInPart = 512;
// Up to this magnitude no product overflows, in whatever order it is scaled and summed.
constexpr float kLargestOperand = 0x1p30F;
// exp(-104) is 0 in f32.
constexpr float kVanishingScore = 104;
constexpr std::int64_t kLineFloats = 16;

// Rows an odd number of cache lines apart spread over all sets of a cache.
std::int64_t spread_stride(std::int64_t floats) {
  return ((ceil_div(floats, kLineFloats) / 2 * 2) + 1) * kLineFloats;
}

// A NaN wins.
float larger(float a, float b) { return std::isnan(a) || a > b ? a : b; }

// Those of `keys` that the terms are known to leave alone; if none, an empty range at their end.
Range plain_keys(const Head& head, std::int64_t panel, Range keys) {
  if (head.terms.empty()) {
    return keys;
  }
  const KeySpan* span = head.spans.from(panel, 0).data;
  const Range known = span != nullptr ? overlap(keys, span->plain) : Range();
  return known.size() > 0 ? known : Range{.begin = keys.end, .end = keys.end};
}

std::int64_t longest_block(const HeadForm& form) {
  return form.position_queries > 0 ? kLongestBlockWithTables : kLongestBlock;
}

}  // namespace

bool uses_tiles(std::int64_t queries, std::int64_t keys) {
  return queries > kMostSingleQueries && keys > 0;
}

TilePlan::TilePlan(const HeadForm& form, ScratchPlan& scratch)
    : form_(form),
      single_queries_(form, scratch),
      width_(form.routines->panel_width),
      depth_(ceil_div(form.key_features, form.routines->word_elements)),
      query_block_(std::min(longest_block(form), round_up(form.queries, width_))),
      key_block_(std::min(longest_block(form), kScoresInPanel / width_)),
      value_panel_size_(spread_stride(
          checked_multiply(ceil_div(form.keys, form.routines->word_elements), width_))),
      mixed_stride_(round_up(form.value_features, width_)),
      key_product_stride_(spread_stride(round_up(form.position_queries, width_) + width_)) {
  if (!uses_tiles(form.queries, form.keys)) {
    return;
  }
  const auto floats = [&](std::int64_t rows, std::int64_t columns) {
    return scratch.per_thread<float>(checked_multiply(rows, columns));
  };
  keys_ = floats(form.keys, depth_);
  values_ = floats(mixed_stride_ / width_, value_panel_size_);
  position_keys_ = floats(form.position_keys, depth_);
  position_queries_ = floats(round_up(form.position_queries, width_), depth_);
  queries_ = floats(query_block_, depth_);
  mixed_ = floats(query_block_, mixed_stride_);
  softmaxes_ = scratch.per_thread<RunningSoftmax>(query_block_ / width_);
  live_keys_ = scratch.per_thread<Range>(query_block_ / width_);
  key_products_ = floats(form.position_queries > 0 ? key_block_ : 0, key_product_stride_);
  scores_ = floats(key_block_, width_);
  query_products_ = floats(form.position_keys, width_);
  turned_ = floats(width_, std::max(depth_, spread_stride(key_block_)));
}

std::int64_t TilePlan::cost(std::int64_t queries, std::int64_t keys) const {
  const std::int64_t score_products =
      1 + (form_.position_keys > 0 ? 1 : 0) + (form_.position_queries > 0 ? 1 : 0);
  const std::int64_t features = (score_products * form_.key_features) + form_.value_features;
  return (queries + kMostSingleQueries) * (keys + kLineFloats) * (1 + (features / width_));
}

std::int64_t TilePlan::parts(std::int64_t queries, std::int64_t wanted) const {
  return std::min(std::max(wanted, ceil_div(queries, kMostQueriesInPart)),
                  ceil_div(queries, width_));
}

Range TilePlan::part(std::int64_t queries, std::int64_t parts, std::int64_t index) const {
  const Range panels = split(ceil_div(queries, width_), parts, index);
  return {.begin = panels.begin * width_, .end = std::min(panels.end * width_, queries)};
}

void TileWorker::attend(const Head& head, Range queries, const Head& next) {
  const HeadForm& form = plan_->form_;
  if (!uses_tiles(head.query_count, head.key_count)) {
    plan_->single_queries_.attend(*launch_, thread_, head, queries);
    return;
  }
  pack_head(head);
  lookahead_ = {};
  if (next.queries.data != head.queries.data) {
    const std::int64_t keys = next.keys.data != head.keys.data ? next.key_count : 0;
    lookahead_.matrices = {
        {{.next = next.queries, .rows = next.query_count, .columns = form.key_features},
         {.next = next.keys, .rows = keys, .columns = form.key_features},
         {.next = next.values, .rows = keys, .columns = form.value_features}}};
  }
  const std::int64_t step = even_step(queries.size(), plan_->query_block_, plan_->width_);
  for_each_block(queries, step, [&](Range block) {
    const float query_magnitude =
        pack_panels(head.queries.from(block.begin, 0), block.size(), at(plan_->queries_));
    const std::array magnitudes{query_magnitude,
                                keys_.magnitude,
                                values_.magnitude,
                                position_keys_.magnitude,
                                position_queries_.magnitude,
                                std::abs(form.scale)};
    if (std::ranges::all_of(magnitudes, [](float x) { return x <= kLargestOperand; })) {
      attend_block(head, block, largest_product(head, query_magnitude));
    } else {
      plan_->single_queries_.attend(*launch_, thread_, head, block);
    }
  });
}

void TileWorker::pack_head(const Head& head) {
  const HeadForm& form = plan_->form_;
  const auto pack_rows = [&](Packed& packed, Rows<const float> from, std::int64_t rows, float* to) {
    packed.update(from.data, rows, [&] {
      return routines_->pack_rows(from, rows, form.key_features, 1,
                                  {.data = to, .stride = plan_->depth_});
    });
  };
  pack_rows(keys_, head.keys, head.key_count, at(plan_->keys_));
  pack_rows(position_keys_, head.position_keys.table, head.position_keys.rows,
            at(plan_->position_keys_));
  const PositionTable& positions = head.position_queries;
  position_queries_.update(positions.table.data, positions.rows, [&] {
    return pack_panels(positions.table, positions.rows, at(plan_->position_queries_));
  });
  values_.update(head.values.data, head.key_count, [&] {
    return routines_->pack_values(head.values, head.key_count, form.value_features,
                                  {.data = at(plan_->values_), .stride = plan_->value_panel_size_});
  });
}

// Each row becomes a column. Returns the largest magnitude.
float TileWorker::pack_panels(Rows<const float> from, std::int64_t rows, float* panels) const {
  const HeadForm& form = plan_->form_;
  const Rows<float> words{.data = at(plan_->turned_), .stride = plan_->depth_};
  float magnitude = 0;
  for_each_block({.end = rows}, plan_->width_, [&](Range part) {
    magnitude = larger(magnitude, routines_->pack_rows(from.from(part.begin, 0), part.size(),
                                                       form.key_features, form.scale, words));
    form.simd->transpose(words,
                         {.data = panels + (part.begin * plan_->depth_), .stride = plan_->width_},
                         round_up(part.size(), form.simd->lanes), plan_->depth_);
  });
  return magnitude;
}

// A bound on how far a score can lie from the offset that the survey saw.
float TileWorker::largest_product(const Head& head, float query_magnitude) const {
  const HeadForm& form = plan_->form_;
  const float term = (query_magnitude * (keys_.magnitude + position_keys_.magnitude)) +
                     (keys_.magnitude * position_queries_.magnitude);
  float bias = 0;
  if (head.distance_bias != nullptr && !head.spans_count_distance_bias) {
    for (std::int64_t distance = 0; distance < head.query_count + head.key_count - 1; ++distance) {
      bias = larger(bias, std::abs(head.distance_bias[distance]));
    }
  }
  return (std::abs(form.scale) * static_cast<float>(form.key_features) * term) + bias;
}

void TileWorker::attend_block(const Head& head, Range queries, float largest_product) {
  const std::int64_t width = plan_->width_;
  const std::int64_t word = routines_->word_elements;
  const auto index_of = [&](Range panel) { return (panel.begin - queries.begin) / width; };
  RunningSoftmax* const softmaxes = at(plan_->softmaxes_);
  Range* const live_keys = at(plan_->live_keys_);

  Range all_live{.begin = head.key_count};
  for_each_block(queries, width, [&](Range panel) {
    Range live{.end = head.key_count};
    // Rounding at most doubles what a product adds to an offset, and two scores are compared. The
    // further factor of 2 covers the rounding of the offsets and of the products themselves.
    if (const KeySpan* span = head.spans.from(panel.begin / width, 0).data;
        span != nullptr && (8 * largest_product) + kVanishingScore < span->margin) {
      live = {.begin = span->live.begin / word * word, .end = span->live.end};
    }
    live_keys[index_of(panel)] = live;
    all_live = {.begin = std::min(all_live.begin, live.begin),
                .end = std::max(all_live.end, live.end)};
    RunningSoftmax& softmax = softmaxes[index_of(panel)];
    softmax.largest.fill(std::numeric_limits<float>::lowest());
    softmax.reference = softmax.largest;
    softmax.total.fill(0);
  });

  // The blocks, and with them the rounding, do not depend on how the queries were shared out.
  all_live.begin -= all_live.begin % plan_->key_block_;
  for_each_block(all_live, plan_->key_block_, [&](Range block) {
    if (head.position_queries.present()) {
      multiply_position_queries(head, queries, block);
    }
    for_each_block(queries, width, [&](Range panel) {
      const Range live = live_keys[index_of(panel)];
      const Range keys = overlap(block, live);
      if (keys.size() == 0) {
        return;
      }
      const std::int64_t offset = panel.begin - queries.begin;
      RunningSoftmax& softmax = softmaxes[index_of(panel)];
      score(head, panel, keys, at(plan_->queries_) + (offset * plan_->depth_),
            keys.begin - block.begin, softmax);
      routines_->weigh({.data = at(plan_->scores_), .rows = keys.size(), .columns = panel.size()},
                       keys.end == live.end, softmax);
      mix(head, panel, keys, live, at(plan_->mixed_) + (offset * plan_->mixed_stride_), softmax);
    });
  });
}

// Each panel of the table meets only the keys that reach it from one of these queries.
void TileWorker::multiply_position_queries(const Head& head, Range queries, Range keys) const {
  const PositionTable& positions = head.position_queries;
  const Rows<const float> packed{.data = at(plan_->keys_), .stride = plan_->depth_};
  const Rows<float> products{.data = at(plan_->key_products_),
                             .stride = plan_->key_product_stride_};
  for_each_block({.end = positions.rows}, plan_->width_, [&](Range rows) {
    const Range distances = positions.distances_of_panel[rows.begin / plan_->width_];
    const Range reaching =
        overlap(keys, {.begin = head.distance(queries.begin, 0) - (distances.end - 1),
                       .end = head.distance(queries.end, 0) - distances.begin});
    if (distances.size() > 0 && reaching.size() > 0) {
      routines_->score({.a = packed.from(reaching.begin, 0),
                        .panel = at(plan_->position_queries_) + (rows.begin * plan_->depth_),
                        .c = products.from(reaching.begin - keys.begin, rows.begin),
                        .rows = reaching.size(),
                        .depth = plan_->depth_,
                        .columns = rows.size(),
                        .late_scale = plan_->form_.scale});
    }
  });
}

void TileWorker::score(const Head& head, Range queries, Range keys, const float* query_panel,
                       std::int64_t first_key_product, RunningSoftmax& softmax) {
  const std::int64_t width = plan_->width_;
  const Panel scores{.data = at(plan_->scores_), .rows = keys.size(), .columns = queries.size()};
  const Range plain = plain_keys(head, queries.begin / width, keys);
  const bool is_product_alone = plain.size() == keys.size() && !head.position_keys.present() &&
                                !head.position_queries.present() && head.distance_bias == nullptr;
  routines_->score(
      {.a = {.data = at(plan_->keys_) + (keys.begin * plan_->depth_), .stride = plan_->depth_},
       .panel = query_panel,
       .c = {.data = scores.data, .stride = width},
       .rows = keys.size(),
       .depth = plan_->depth_,
       .columns = queries.size(),
       .late_scale = plan_->form_.scale,
       .largest = is_product_alone ? softmax.largest.data() : nullptr,
       .lookahead = &lookahead_});
  if (is_product_alone) {
    return;
  }
  const std::int64_t distance = head.distance(queries.begin, keys.begin);
  if (head.position_keys.present()) {
    add_position_keys(head, scores, distance, query_panel);
  }
  if (head.position_queries.present()) {
    const Rows<const float> products{.data = at(plan_->key_products_),
                                     .stride = plan_->key_product_stride_};
    routines_->add_key_products(scores, distance, head.position_queries.by_distance,
                                products.from(first_key_product, 0));
  }
  if (head.distance_bias != nullptr) {
    routines_->add_distance_bias(scores, distance, head.distance_bias);
  }
  apply_terms(head, queries, {.begin = keys.begin, .end = plain.begin}, scores.data);
  apply_terms(head, queries, {.begin = plain.end, .end = keys.end},
              scores.data + ((plain.end - keys.begin) * width));
  routines_->raise_largest(scores, softmax.largest.data());
}

// Only the rows that these distances reach are multiplied.
void TileWorker::add_position_keys(const Head& head, Panel scores, std::int64_t distance,
                                   const float* query_panel) const {
  const std::int32_t* rows = head.position_keys.by_distance.rows;
  const auto [least, greatest] = std::ranges::minmax(
      std::span(rows + distance - (scores.rows - 1), rows + distance + scores.columns));
  const Rows<float> products{.data = at(plan_->query_products_), .stride = plan_->width_};
  routines_->score(
      {.a = {.data = at(plan_->position_keys_) + (least * plan_->depth_), .stride = plan_->depth_},
       .panel = query_panel,
       .c = products.from(least, 0),
       .rows = greatest - least + 1,
       .depth = plan_->depth_,
       .columns = scores.columns,
       .late_scale = plan_->form_.scale});
  routines_->add_query_products(scores, distance, rows, products.data);
}

// The terms lie query by query, so the scores are turned to meet them, and back.
void TileWorker::apply_terms(const Head& head, Range queries, Range keys, float* scores) const {
  if (keys.size() == 0) {
    return;
  }
  const Simd& simd = *plan_->form_.simd;
  const std::int64_t lanes = round_up(queries.size(), simd.lanes);
  const Rows<float> panel{.data = scores, .stride = plan_->width_};
  const Rows<float> turned{.data = at(plan_->turned_), .stride = spread_stride(keys.size())};
  const TermBuffers buffers = plan_->term_buffers(*launch_, thread_);
  simd.transpose(panel, turned, keys.size(), lanes);
  for (std::int64_t query = queries.begin; query < queries.end; ++query) {
    routines_->apply_terms(head.terms.row(query, keys, buffers), turned.row(query - queries.begin),
                           keys.size());
  }
  simd.transpose(turned, panel, lanes, keys.size());
}

void TileWorker::mix(const Head& head, Range queries, Range keys, Range live, float* mixed,
                     const RunningSoftmax& softmax) const {
  const HeadForm& form = plan_->form_;
  const std::int64_t word = routines_->word_elements;
  const bool is_last = keys.end == live.end;
  const bool in_place = is_last && form.value_features % form.simd->lanes == 0;
  const Rows<float> so_far{.data = mixed, .stride = plan_->mixed_stride_};
  const Rows<float> result = head.result.from(queries.begin, 0);
  const float* values = at(plan_->values_) + (keys.begin / word * plan_->width_);
  for_each_block({.end = form.value_features}, plan_->width_, [&](Range features) {
    routines_->mix(
        {.weights = at(plan_->scores_),
         .values = values,
         .from = (keys.begin == live.begin ? Rows<float>() : so_far).from(0, features.begin),
         .to = (in_place ? result : so_far).from(0, features.begin),
         .queries = queries.size(),
         .depth = ceil_div(keys.size(), word),
         .columns = features.size(),
         .softmax = &softmax});
    values += plan_->value_panel_size_;
  });
  for (std::int64_t query = 0; is_last && query < queries.size(); ++query) {
    // Where the total is 0 or a NaN, every weight is a NaN.
    if (form.nan_to_zero && !(softmax.total[query] > 0)) {
      std::fill_n(result.row(query), form.value_features, 0.0F);
    } else if (!in_place) {
      std::copy_n(so_far.row(query), form.value_features, result.row(query));
    }
  }
}

}  // namespace mxc::cpu
