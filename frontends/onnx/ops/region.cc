// Pooling over regions of interest.
#include <array>
#include <limits>

#include "frontends/common/grid_sample.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/loops.h"
#include "ir/ops/reduction.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

// A column of the regions, as [regions, 1, 1].
Formula column_of(Builder& builder, const Formula& regions, std::int64_t index) {
  return regions.lift(unsqueeze(builder, ops::slice(builder, regions, 1, index, 1), {2}));
}

Formula read_regions(Call& call, std::int64_t columns) {
  require_rank(call.input(0), 4, "the input");
  const Formula regions = call.input(1);
  require_rank(regions, 2, "the regions");
  require(is_float(regions->dtype()), "the regions must hold floats, not {}", regions->dtype());
  call.builder().assume(equal(regions->dim(1), columns), "a whole box for each region");
  return regions.widened();
}

// The points that RoiAlign reads along one axis, each [regions, bins, samples]. A region that takes
// fewer samples than others repeats its last.
struct Samples {
  Formula place;
  Formula share;  // Of its bin's mean: 0 for a repeat.
  Formula is_inside;
};

Samples axis_samples(Call& call, std::int64_t axis, std::int64_t bins) {
  Builder& builder = call.builder();
  const bool is_shifted =
      call.opset() >= 16 &&
      call.get_choice<bool>("coordinate_transformation_mode",
                            {{"half_pixel", true}, {"output_half_pixel", false}});
  const Formula boxes =
      (read_regions(call, 4) * call.get_real("spatial_scale", 1)) - (is_shifted ? 0.5 : 0);
  const Formula one = boxes.number(1);
  const Formula start = column_of(builder, boxes, 1 - axis);
  const Formula extent = column_of(builder, boxes, 3 - axis) - start;
  const Formula bin =
      (is_shifted ? extent : extent.apply(ops::kMax, one)) / static_cast<double>(bins);

  const std::int64_t ratio = call.get_integer("sampling_ratio", 0);
  const Formula count = ratio > 0 ? one.number(static_cast<double>(ratio)) : bin.apply(ops::kCeil);
  Dim most = ratio;
  if (ratio <= 0) {
    const Formula largest = one.lift(ops::reduce(builder, count, Reduction::kMax, {0}));
    most = call.block()
               .sizes(Values{as_scalar(builder, largest.apply(ops::kMax, one).cast(DType::kI64))})
               .front();
  }
  const auto along = [&](const Dim& size, std::int64_t at) {
    return one.lift(positions(builder, size, at, 3)).cast(one->dtype());
  };
  const Formula divisor = count.apply(ops::kMax, one);
  const Formula sample = along(most, 2);
  const Formula bin_start = start + (bin * along(bins, 1));
  const Formula place =
      bin_start + ((sample.apply(ops::kMin, divisor - 1.0) + 0.5) * bin / divisor);
  const Formula length = size_as(builder, call.input(0)->dim(2 + axis), one->dtype());
  const Formula is_near = one.number(-1)
                              .apply(ops::kLessEqual, place)
                              .apply(ops::kAnd, place.apply(ops::kLessEqual, length));
  return {
      .place = place.apply(ops::kMax, one.number(0)).apply(ops::kMin, length - 1.0),
      .share = one.lift(ops::broadcast(
          builder, sample.apply(ops::kLess, count).cast(one->dtype()) / divisor, place->shape())),
      .is_inside = is_near.apply(ops::kAnd, one.apply(ops::kLessEqual, count))};
}

// The max mode takes the largest weighted pixel and not the largest sample, as ONNX's tests do.
Values roi_align(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.input(0);
  const bool is_mean = call.get_choice<bool>("mode", {{"avg", true}, {"max", false}});
  const Samples rows = axis_samples(call, 0, call.get_integer("output_height", 1));
  const Samples columns = axis_samples(call, 1, call.get_integer("output_width", 1));
  // The points are [regions, rows, samples, columns, samples].
  const auto down = [&](Value* values) { return x.lift(unsqueeze(builder, values, {3, 4})); };
  const auto across = [&](Value* values) { return x.lift(unsqueeze(builder, values, {1, 2})); };
  const Formula is_inside = down(rows.is_inside).apply(ops::kAnd, across(columns.is_inside));
  const Shape points = is_inside->shape();
  const auto flat = [&](Value* values) {
    return ops::reshape(builder, ops::broadcast(builder, values, points),
                        {1, 1, element_count(points)});
  };

  // The batch is one more spatial axis, read at whole places, so that no image is copied for a
  // region.
  require_rank(call.input(2), 1, "the batch indices");
  Value* images = ops::gather(builder, ops::iota(builder, x->dim(0)), call.input(2), 0);
  images = along_axis(builder, ops::cast(builder, images, rows.place->dtype()), 0, 5);
  Value* volume = unsqueeze(builder, ops::transpose(builder, x, {1, 0, 2, 3}), {0});
  Values terms = weighted_pixels(
      builder, volume, {flat(images), flat(down(rows.place)), flat(across(columns.place))}, {});
  terms.resize(terms.size() / 2);  // The others are those of the next image, and have no weight.
  Formula samples = x.lift(terms.front());
  for (std::size_t index = 1; index < terms.size(); ++index) {
    samples = samples.apply(is_mean ? ops::kAdd : ops::kMax, terms[index]);
  }
  samples = x.lift(builder.create(
      ops::kSelect, {is_inside, replace_axes(builder, samples, 2, 3, points), samples.number(0)}));
  if (is_mean) {
    const Formula row_share = down(rows.share);
    samples = samples * (row_share * across(columns.share));
  }
  Value* bins = ops::reduce(builder, samples, is_mean ? Reduction::kSum : Reduction::kMax, {4, 6});
  return {ops::cast(builder,
                    ops::transpose(builder, squeeze(builder, bins, {0, 4, 6}), {1, 0, 2, 3}),
                    x->dtype())};
}

// Whether each pixel along an axis is in each bin of each region: [regions, bins, pixels].
Formula bin_members(Call& call, std::int64_t axis, std::int64_t bins) {
  Builder& builder = call.builder();
  const Formula scaled = read_regions(call, 5) * call.get_real("spatial_scale", 1);
  // Halves are rounded away from zero.
  const Formula magnitude = (scaled.apply(ops::kAbs) + 0.5).apply(ops::kFloor);
  const Formula boxes = scaled.apply(ops::kSign) * magnitude;
  const Formula start = column_of(builder, boxes, 2 - axis);
  const Formula extent = column_of(builder, boxes, 4 - axis) - start + 1.0;
  const Formula size = extent.apply(ops::kMax, start.number(1)) / static_cast<double>(bins);
  const Formula bin = start.lift(positions(builder, bins, 1, 3)).cast(start->dtype());
  const Formula pixel =
      start.lift(positions(builder, call.input(0)->dim(2 + axis), 2, 3)).cast(start->dtype()) -
      start;
  const Formula has_begun = (bin * size).apply(ops::kFloor).apply(ops::kLessEqual, pixel);
  return has_begun.apply(ops::kAnd,
                         pixel.apply(ops::kLess, ((bin + 1.0) * size).apply(ops::kCeil)));
}

// Takes x[..., pixels] to [bins, ...], where `members` is [bins, pixels].
Value* bin_maxima(Builder& builder, const Formula& x, Value* members) {
  Value* mask = unsqueeze(builder, members, axis_range(1, x->rank()));
  Value* masked =
      builder.create(ops::kSelect, {mask, x, x.number(-std::numeric_limits<double>::infinity())});
  return squeeze(builder, ops::reduce(builder, masked, Reduction::kMax, {x->rank()}), {-1});
}

// One region at a time, since each takes bins times the memory of its image. An empty bin is 0.
Values max_roi_pool(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.input(0);
  const auto bins = call.get<Integers>("pooled_shape");
  require(bins.size() == 2, "pooled_shape must have 2 entries, not {}", bins.size());
  const Formula rows = bin_members(call, 0, bins[0]);
  const Formula columns = bin_members(call, 1, bins[1]);
  Value* images = squeeze(builder, column_of(builder, call.input(1), 0).cast(DType::kI64), {1, 2});

  Block body(call.block(), {{.dtype = DType::kI64}});
  Builder& inner = body.builder();
  const auto of_region = [&](Value* values) {
    return ops::gather(inner, values, body.arguments().front(), 0);
  };
  const Formula image(inner, ops::gather(inner, x, of_region(images), 0));
  const Formula strips = image.lift(bin_maxima(inner, image, of_region(columns)));
  Value* maxima = ops::transpose(inner, bin_maxima(inner, strips, of_region(rows)), {2, 0, 1});
  Value* pooled = ops::for_loop(builder, images->dim(0), {}, body.finish({maxima})).front();

  const auto is_filled = [&](const Formula& members) {
    return x.lift(ops::reduce(builder, members.cast(DType::kI32), Reduction::kMax, {2}))
        .cast(DType::kBool);
  };
  const Formula has_rows = is_filled(rows);
  const Formula has_pixels =
      has_rows.apply(ops::kAnd, ops::transpose(builder, is_filled(columns), {0, 2, 1}));
  return {builder.create(ops::kSelect, {unsqueeze(builder, has_pixels, {1}), pooled, x.number(0)})};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"MaxRoiPool", max_roi_pool},
    {"RoiAlign", roi_align},
});

}  // namespace

Converters region_converters() { return kConverters; }

}  // namespace mxc::from_onnx
