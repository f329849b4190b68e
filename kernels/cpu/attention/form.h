// What the kernels of attention read from their node and their signature.
#pragma once

#include "kernels/cpu/attention/head.h"
#include "kernels/cpu/factory.h"

namespace mxc::cpu {

inline constexpr std::size_t kQueryOperand = 0;
inline constexpr std::size_t kKeyOperand = 1;
inline constexpr std::size_t kValueOperand = 2;

// Without the sizes.
HeadForm form_of(const Node& node, const Simd& simd);
std::string kernel_name(const HeadForm& form);

// A view [batch, position, head, feature] with contiguous features, or one without the batch.
struct Heads {
  explicit Heads(const Layout& layout);

  template <typename T>
  Rows<T> head(T* data, std::int64_t batch, std::int64_t index) const {
    return {.data = data + (batch * batch_stride) + (index * head_stride),
            .stride = position_stride};
  }

  std::int64_t positions;
  std::int64_t heads;
  std::int64_t features;
  std::int64_t batch_stride;
  std::int64_t position_stride;
  std::int64_t head_stride;
};

// The queries, keys, values and result of a launch.
struct HeadViews {
  explicit HeadViews(const Signature& signature);

  // The form with the features filled in, and these bounds.
  HeadForm sized(HeadForm form, std::int64_t most_queries, std::int64_t most_keys) const;
  // Without terms.
  Head head(const Launch& launch, std::int64_t batch, std::int64_t index, Range queries,
            Range keys) const;

  Heads query;
  Heads key;
  Heads value;
  Heads result;
};

}  // namespace mxc::cpu
