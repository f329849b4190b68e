// The core of every attention kernel.
//
// A head's keys and values are packed once. A block of queries then meets a block of keys at a
// time, a panel of queries after the other: product, terms, softmax and second product, all while
// the panel's scores are in the L1 cache. The softmax runs on from block to block, and the result
// is normalised rather than the weights. So memory is linear in the length.
//
// Keys whose weights are provably 0 are skipped. A head with very few queries, or with a NaN or a
// huge element in an operand, goes to SingleQueries.
#pragma once

#include "kernels/cpu/attention/head.h"
#include "kernels/cpu/attention/single_queries.h"
#include "kernels/cpu/support/scratch.h"

namespace mxc::cpu {

// Whether a head of this size does, if its elements allow.
bool uses_tiles(std::int64_t queries, std::int64_t keys);

// The sizes and the scratch memory.
class TilePlan {
 public:
  TilePlan(const HeadForm& form, ScratchPlan& scratch);

  const HeadForm& form() const { return form_; }
  TermBuffers term_buffers(const Launch& launch, int thread) const {
    return single_queries_.term_buffers(launch, thread);
  }
  // In CPU cycles, roughly.
  std::int64_t cost(std::int64_t queries, std::int64_t keys) const;
  // Into how many parts to cut the queries of a head, given how many would balance the threads.
  std::int64_t parts(std::int64_t queries, std::int64_t wanted) const;
  // Its queries begin with a panel.
  Range part(std::int64_t queries, std::int64_t parts, std::int64_t index) const;

 private:
  friend class TileWorker;

  HeadForm form_;
  SingleQueries single_queries_;
  std::int64_t width_;  // Of a panel.
  std::int64_t depth_;  // The words of a key.
  std::int64_t query_block_;
  std::int64_t key_block_;
  std::int64_t value_panel_size_;
  std::int64_t mixed_stride_;
  std::int64_t key_product_stride_;

  // For a head.
  ScratchArray<float> keys_;
  ScratchArray<float> values_;
  ScratchArray<float> position_keys_;
  ScratchArray<float> position_queries_;
  // For a block of queries.
  ScratchArray<float> queries_;
  ScratchArray<float> mixed_;
  ScratchArray<RunningSoftmax> softmaxes_;
  ScratchArray<Range> live_keys_;
  ScratchArray<float> key_products_;
  // For a panel.
  ScratchArray<float> scores_;
  ScratchArray<float> query_products_;
  ScratchArray<float> turned_;
};

// One thread's work in one launch. It keeps what it has packed for the next head that shares it.
class TileWorker {
 public:
  TileWorker(const TilePlan& plan, const Launch& launch, int thread)
      : plan_(&plan), routines_(plan.form_.routines), launch_(&launch), thread_(thread) {}

  // `queries` come from TilePlan::part. `next` is the head that is likely to follow.
  void attend(const Head& head, Range queries, const Head& next);

 private:
  // What a buffer holds.
  struct Packed {
    // Calls `pack`, which returns the largest magnitude, unless these are the rows at hand.
    template <typename Pack>
    void update(const float* from, std::int64_t count, const Pack& pack) {
      if (from != source || count != rows) {
        *this = {.source = from, .rows = count, .magnitude = pack()};
      }
    }

    const float* source = nullptr;
    std::int64_t rows = 0;
    float magnitude = 0;
  };

  template <typename T>
  T* at(const ScratchArray<T>& array) const {
    return array.in(*launch_, thread_);
  }

  void pack_head(const Head& head);
  float pack_panels(Rows<const float> from, std::int64_t rows, float* panels) const;
  float largest_product(const Head& head, float query_magnitude) const;

  void attend_block(const Head& head, Range queries, float largest_product);
  void multiply_position_queries(const Head& head, Range queries, Range keys) const;
  void score(const Head& head, Range queries, Range keys, const float* query_panel,
             std::int64_t first_key_product, RunningSoftmax& softmax);
  void add_position_keys(const Head& head, Panel scores, std::int64_t distance,
                         const float* query_panel) const;
  void apply_terms(const Head& head, Range queries, Range keys, float* scores) const;
  void mix(const Head& head, Range queries, Range keys, Range live, float* mixed,
           const RunningSoftmax& softmax) const;

  const TilePlan* plan_;
  const AttentionRoutines* routines_;
  const Launch* launch_;
  int thread_;
  Packed keys_;
  Packed values_;
  Packed position_keys_;
  Packed position_queries_;
  Lookahead lookahead_;
};

}  // namespace mxc::cpu
