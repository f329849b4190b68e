#include "ir/ops/registry.h"

#include <algorithm>
#include <array>

#include "ir/ops/activation.h"
#include "ir/ops/assembly.h"
#include "ir/ops/attention.h"
#include "ir/ops/control.h"
#include "ir/ops/convolution.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/joined_convolution.h"
#include "ir/ops/layout.h"
#include "ir/ops/loops.h"
#include "ir/ops/matmul.h"
#include "ir/ops/normalization.h"
#include "ir/ops/op_set.h"
#include "ir/ops/packed_attention.h"
#include "ir/ops/pooling.h"
#include "ir/ops/quantization.h"
#include "ir/ops/reduction.h"
#include "ir/ops/relative_attention.h"
#include "ir/ops/resize.h"
#include "ir/ops/scatter.h"
#include "ir/ops/sort.h"
#include "ir/ops/source.h"

namespace mxc::ops {
namespace {

constexpr std::array kOps{
    &kConstant,
    &kDims,
    &kIota,
    &kYield,
    &kIf,
    &kFor,
    &kWhile,
    &kBind,
    &kAssert,
    &kFused,
    &kNeg,
    &kAbs,
    &kSign,
    &kAdd,
    &kSub,
    &kMul,
    &kDiv,
    &kRem,
    &kPow,
    &kMin,
    &kMax,
    &kFloor,
    &kCeil,
    &kRound,
    &kSqrt,
    &kExp,
    &kLog,
    &kSin,
    &kCos,
    &kTanh,
    &kErf,
    &kSigmoid,
    &kNot,
    &kAnd,
    &kOr,
    &kXor,
    &kIsNan,
    &kEqual,
    &kLess,
    &kLessEqual,
    &kSelect,
    &kCast,
    &kRelu,
    &kGelu,
    &kSilu,
    &kSiluGate,
    &kReshape,
    &kTranspose,
    &kBroadcast,
    &kSlice,
    &kConcat,
    &kPad,
    &kGather,
    &kGatherElements,
    &kScatter,
    &kReduce,
    &kArgReduce,
    &kScan,
    &kArgSort,
    &kMatmul,
    &kLinear,
    &kConvolve,
    &kConv,
    &kJoinedConv,
    &kPool,
    &kResize,
    &kSoftmax,
    &kLayerNorm,
    &kRmsNorm,
    &kBatchNorm,
    &kAttention,
    &kPackedAttention,
    &kRelativeAttention,
    &kRope,
    &kQuantize,
    &kDequantize,
    &kQuantizeDynamic,
    &kQuantizedLinear,
    &kQuantizedConv,
};

}  // namespace

std::span<const Op* const> all() { return kOps; }

const Op* find(std::string_view name) {
  const auto* found = std::ranges::find(kOps, name, &Op::name);
  if (found != kOps.end()) {
    return *found;
  }
  const std::size_t dot = name.rfind('.');
  const OpSet* set = dot == std::string_view::npos ? nullptr : find_op_set(name.substr(0, dot));
  const AddedOp* added = set != nullptr ? set->find(name.substr(dot + 1)) : nullptr;
  return added != nullptr ? added->op : nullptr;
}

}  // namespace mxc::ops
