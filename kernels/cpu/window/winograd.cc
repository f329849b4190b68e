#include "kernels/cpu/window/winograd.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "ir/ops/convolution.h"
#include "kernels/cpu/matmul/gemm.h"
#include "kernels/cpu/matmul/operands.h"
#include "kernels/cpu/support/scratch.h"
#include "kernels/cpu/system/parallel.h"
#include "kernels/cpu/system/stream.h"
#include "kernels/cpu/window/convolution.h"
#include "kernels/cpu/window/gemm_convolution.h"
#include "kernels/cpu/window/input_image.h"
#include "kernels/cpu/window/winograd_costs.h"
#include "kernels/cpu/window/winograd_filters.h"

namespace mxc::cpu {
namespace {

constexpr std::int64_t kMostPoints = 36;
// A block of tiles makes one pass over the filters. The faster the arithmetic, the more tiles it
// takes to hide fetching them; beyond that, the transformed tiles only leave the L2 cache.
constexpr std::int64_t kTilesForALane = 3;

struct TileForm {
  const WinogradTransforms* transforms;
  PackedConstant filters;
};

class WinogradConvolution {
 public:
  WinogradConvolution(const Simd& simd, const Node& node, const TileForm& form,
                      const WindowGeometry& window, const Signature& signature,
                      ScratchPlan& scratch)
      : simd_(&simd),
        form_(&form),
        activation_(convolution_activation(node)),
        window_(window),
        parts_(image_parts(node, window, signature)),
        tile_(form.transforms->tile),
        points_((tile_ + 2) * (tile_ + 2)),
        tiles_down_(ceil_div(height().output, tile_)),
        tiles_across_(ceil_div(width().output, tile_)),
        grid_(BlockGrid(simd, window_.images * tiles_down_ * tiles_across_, window_.output_channels,
                        signature.threads)
                  .with_rows(kTilesForALane * simd.lanes)),
        // The last part is written in whole vectors too.
        inputs_(transformed_tiles(
            parts_.back().channels.begin + round_up(parts_.back().channels.size(), simd.lanes),
            scratch)),
        sums_(transformed_tiles(grid_[0].columns.size(), scratch)),
        zeros_(scratch.shared<float>(window_.input_channels)) {}

  // Returns whether all sums were finite.
  bool run(const Launch& launch) const {
    const float* filters = form_->filters.data(launch);
    std::fill_n(zeros_.in(launch), window_.input_channels, 0.0F);
    std::atomic<bool> spoiled = false;
    const std::int64_t cost =
        points_ *
        product_cost(*simd_, grid_[0].rows.size(), window_.input_channels, grid_[0].columns.size());
    parallel_for(launch, grid_.size(), cost, [&](Range blocks, int thread) {
      for (std::int64_t index = blocks.begin; index < blocks.end; ++index) {
        const Block block = grid_[index];
        transform_inputs(launch, thread, block.rows);
        multiply_points(launch, thread, filters, block);
        if (!transform_outputs(launch, thread, block)) {
          spoiled = true;
        }
      }
    });
    return !spoiled;
  }

 private:
  // A thread's [point, tile, channel].
  struct TransformedTiles {
    Rows<float> at_point(const Launch& launch, int thread, std::int64_t point) const {
      return {.data = array.in(launch, thread) + (point * point_stride), .stride = tile_stride};
    }
    Rows<float> of_tile(const Launch& launch, int thread, std::int64_t tile) const {
      return {.data = array.in(launch, thread) + (tile * tile_stride), .stride = point_stride};
    }

    ScratchArray<float> array;
    std::int64_t point_stride;
    std::int64_t tile_stride;
  };

  // A tile's first output pixel.
  struct Corner {
    std::int64_t image;
    std::int64_t y;
    std::int64_t x;
  };

  const WindowAxis& height() const { return window_.axes[1]; }
  const WindowAxis& width() const { return window_.axes[2]; }

  TransformedTiles transformed_tiles(std::int64_t channels, ScratchPlan& scratch) const {
    const std::int64_t tile_stride = round_up(channels, simd_->lanes);
    // An odd number of cache lines spreads a tile's points over the cache's sets.
    const std::int64_t point_stride = round_up(grid_[0].rows.size() * tile_stride, 32) + 16;
    return {.array = scratch.per_thread<float>(points_ * point_stride),
            .point_stride = point_stride,
            .tile_stride = tile_stride};
  }

  Corner corner_of(std::int64_t tile) const {
    const std::int64_t row = tile / tiles_across_;
    return {.image = row / tiles_down_,
            .y = row % tiles_down_ * tile_,
            .x = tile % tiles_across_ * tile_};
  }

  // In the order of the parts, since each may write past its channels.
  void transform_inputs(const Launch& launch, int thread, Range tiles) const {
    for (std::int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      const Corner corner = corner_of(tile);
      const Rows<float> transformed = inputs_.of_tile(launch, thread, tile - tiles.begin);
      for (const ImagePart& part : parts_) {
        form_->transforms->transform_input({.pixels = pixels_of(launch, part, corner).data(),
                                            .transformed = transformed.from(0, part.channels.begin),
                                            .channels = part.channels.size()});
      }
    }
  }

  std::array<const float*, kMostPoints> pixels_of(const Launch& launch, const ImagePart& part,
                                                  Corner corner) const {
    const std::int64_t side = tile_ + 2;
    const std::int64_t top = corner.y - height().pad_before;
    const std::int64_t left = corner.x - width().pad_before;
    const std::int64_t bottom = std::min(top + side, height().input);
    const std::int64_t right = std::min(left + side, width().input);
    std::array<const float*, kMostPoints> pixels;
    pixels.fill(zeros_.in(launch));
    for (std::int64_t y = std::max<std::int64_t>(top, 0); y < bottom; ++y) {
      const float* line = part.line(launch, corner.image, y);
      for (std::int64_t x = std::max<std::int64_t>(left, 0); x < right; ++x) {
        pixels[((y - top) * side) + x - left] = line + part.columns[x];
      }
    }
    return pixels;
  }

  void multiply_points(const Launch& launch, int thread, const float* filters,
                       const Block& block) const {
    const std::int64_t depth = window_.input_channels;
    const Rows<const float> matrices{.data = filters + (block.columns.begin * depth),
                                     .stride = packed_size(*simd_, depth, window_.output_channels)};
    const auto product_at = [&](std::int64_t point) {
      return Product{.a = inputs_.at_point(launch, thread, point),
                     .packed_b = matrices.row(point),
                     .c = sums_.at_point(launch, thread, point),
                     .rows = block.rows.size(),
                     .depth = depth,
                     .columns = round_up(block.columns.size(), simd_->lanes)};
    };
    for (std::int64_t point = 0; point < points_; ++point) {
      Product product = product_at(point);
      product.upcoming = first_panel(*simd_, product_at(point + 1 < points_ ? point + 1 : 0));
      multiply(*simd_, product);
    }
  }

  bool transform_outputs(const Launch& launch, int thread, const Block& block) const {
    const Rows<float> result{.data = launch.result<float>(), .stride = window_.output_channels};
    const Epilogue epilogue = epilogue_of(launch, window_.output_channels, activation_);
    bool finite = true;
    for (std::int64_t tile = block.rows.begin; tile < block.rows.end; ++tile) {
      const Corner corner = corner_of(tile);
      const std::int64_t pixel =
          (((corner.image * height().output) + corner.y) * width().output) + corner.x;
      finite &= form_->transforms->transform_output(
          {.transformed = sums_.of_tile(launch, thread, tile - block.rows.begin),
           .result = result.from(pixel, block.columns.begin),
           .epilogue = epilogue.from(pixel, block.columns.begin),
           .image_width = width().output,
           .height = std::min(tile_, height().output - corner.y),
           .width = std::min(tile_, width().output - corner.x),
           .channels = block.columns.size()});
    }
    return finite;
  }

  const Simd* simd_;
  const TileForm* form_;
  Activation activation_;
  WindowGeometry window_;
  std::vector<ImagePart> parts_;
  std::int64_t tile_;
  std::int64_t points_;
  std::int64_t tiles_down_;
  std::int64_t tiles_across_;
  BlockGrid grid_;  // Of tiles and output channels.
  TransformedTiles inputs_;
  TransformedTiles sums_;
  ScratchArray<float> zeros_;  // A pixel of the padding.
};

class WinogradKernel {
 public:
  WinogradKernel(const Node& node, const Constant& weight, const KernelContext& context)
      : simd_(&context.simd),
        node_(&node),
        direct_(make_gemm_convolution(node, context)),
        small_(form_for(simd_->convolutions->winograd_2x2, weight, context)),
        large_(form_for(simd_->convolutions->winograd_4x4, weight, context)) {}

  PreparedKernel operator()(const Signature& signature) const {
    const PreparedKernel direct = direct_.prepare(signature);
    const WindowGeometry window(*node_, std::span(signature.operand(1).shape).subspan(2),
                                signature);
    const std::int64_t tile = fastest_winograd_tile({.images = window.images,
                                                     .height = window.axes[1].output,
                                                     .width = window.axes[2].output,
                                                     .channels = window.input_channels,
                                                     .filters = window.output_channels,
                                                     .skips_zeros = skips_zeros(*simd_, *node_)},
                                                    simd_->lanes);
    ScratchPlan scratch(signature);
    std::optional<WinogradConvolution> tiled;
    if (tile != 0) {
      tiled.emplace(*simd_, *node_, tile == 2 ? small_ : large_, window, signature, scratch);
    }
    const auto launch = [this, tile, tiled, direct = direct.launch](const Launch& it) {
      auto& stream = static_cast<CpuStream&>(it.stream);
      if (tiled && tiled->run(it)) {
        stream.stand_in(tile == 2 ? "winograd_2x2" : "winograd_4x4");
      } else {
        stream.stand_in(direct_.name);
        direct(it);
      }
    };
    return {.scratch_bytes = std::max(scratch.bytes(), direct.scratch_bytes), .launch = launch};
  }

 private:
  static TileForm form_for(const WinogradTransforms& transforms, const Constant& weight,
                           const KernelContext& context) {
    return {
        .transforms = &transforms,
        .filters = {context, weight, winograd_packing(context.simd, transforms, weight.shape())}};
  }

  const Simd* simd_;
  const Node* node_;
  Kernel direct_;
  TileForm small_;
  TileForm large_;
};

}  // namespace

Kernel make_winograd_convolution(const Node& node, const Constant& weight,
                                 const KernelContext& context) {
  return {.name = "gemm_or_winograd",
          .access = {Access::kDense, Access::kPacked},
          .prepare = WinogradKernel(node, weight, context)};
}

}  // namespace mxc::cpu
