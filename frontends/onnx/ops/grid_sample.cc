// GridSample and AffineGrid.
#include "frontends/common/grid_sample.h"

#include <array>

#include "frontends/onnx/ops/table.h"

namespace mxc::from_onnx {
namespace {

Values sample_at_grid(Call& call) {
  const Sampling sampling{
      .mode = call.get_choice<Interpolation>("mode", {{"linear", Interpolation::kLinear},
                                                      {"bilinear", Interpolation::kLinear},
                                                      {"nearest", Interpolation::kNearest},
                                                      {"cubic", Interpolation::kCubic},
                                                      {"bicubic", Interpolation::kCubic}}),
      .surroundings = call.get_choice<Surroundings>("padding_mode",
                                                    {{"zeros", Surroundings::kZeros},
                                                     {"border", Surroundings::kBorder},
                                                     {"reflection", Surroundings::kReflection}}),
      .aligns_corners = call.get_flag("align_corners")};
  return {grid_sample(call.builder(), call.input(0), call.input(1), sampling)};
}

Values make_grid(Call& call) {
  const Shape shape = call.dims(1);
  require(shape.size() == 4 || shape.size() == 5, "the size must have 4 or 5 entries, not {}",
          shape.size());
  Value* grid = affine_grid(call.builder(), call.input(0), {shape.begin() + 2, shape.end()},
                            call.get_flag("align_corners"));
  call.builder().assume(equal(grid->dim(0), shape.front()), "a theta for each image");
  return {grid};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"AffineGrid", make_grid},
    {"GridSample", sample_at_grid},
});

}  // namespace

Converters grid_sample_converters() { return kConverters; }

}  // namespace mxc::from_onnx
