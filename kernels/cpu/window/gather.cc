#include "kernels/cpu/window/gather.h"

#include <algorithm>
#include <cstring>

namespace mxc::cpu {
namespace {

// The rows of a first layer are a few floats long, which is too short to call memcpy
// for. They go in fixed pieces, the last of which overlaps the one before.
void copy_rows(Rows<const float> from, Rows<float> to, std::int64_t rows, std::int64_t length) {
  constexpr std::int64_t kPiece = 4;
  constexpr std::int64_t kLongRow = 64;
  if (length < kPiece || length >= kLongRow) {
    for (std::int64_t row = 0; row < rows; ++row) {
      std::copy_n(from.row(row), length, to.row(row));
    }
    return;
  }
  for (std::int64_t next = 0; next < length; next += kPiece) {
    const std::int64_t first = std::min(next, length - kPiece);
    for (std::int64_t row = 0; row < rows; ++row) {
      std::memcpy(to.row(row) + first, from.row(row) + first, kPiece * sizeof(float));
    }
  }
}

// Calls `copy(first_tap, first_input_pixel, count, rows, row_count)` for each run of each stretch.
template <typename Copy>
void gather(const WindowGeometry& window, float padding, Range pixels, Rows<float> to,
            const Copy& copy) {
  window.for_each_stretch(pixels, [&](const Stretch& stretch) {
    const Rows<float> rows = to.from(stretch.pixels.begin - pixels.begin, 0);
    if (stretch.tap_count() < window.tap_count()) {
      std::fill_n(rows.data, stretch.pixels.size() * rows.stride, padding);
    }
    window.for_each_run(stretch, [&](std::int64_t tap, std::int64_t first, std::int64_t count) {
      copy(tap, first, count, rows, stretch.pixels.size());
    });
  });
}

}  // namespace

void gather_windows(const WindowGeometry& window, const float* image, float padding, Range pixels,
                    Rows<float> to) {
  const auto copy = [&](std::int64_t tap, std::int64_t first, std::int64_t count, Rows<float> rows,
                        std::int64_t row_count) {
    const std::int64_t channels = window.input_channels;
    copy_rows({.data = image + (first * channels), .stride = window.input_step()},
              rows.from(0, tap * channels), row_count, count * channels);
  };
  gather(window, padding, pixels, to, copy);
}

void gather_channels(const WindowGeometry& window, const float* image, Range channels, Range pixels,
                     Rows<float> to) {
  const auto copy = [&](std::int64_t tap, std::int64_t first, std::int64_t count, Rows<float> rows,
                        std::int64_t row_count) {
    for (std::int64_t i = 0; i < count; ++i) {
      copy_rows({.data = image + ((first + i) * window.input_channels) + channels.begin,
                 .stride = window.input_step()},
                rows.from(0, (tap + i) * channels.size()), row_count, channels.size());
    }
  };
  gather(window, 0, pixels, to, copy);
}

void gather_windows(const WindowGeometry& window, std::span<const ImagePart> parts,
                    const Launch& launch, Range pixels, Rows<float> to) {
  const WindowAxis& width = window.axes.back();
  const std::int64_t lines = window.axes[0].input * window.axes[1].input;
  const auto copy = [&](std::int64_t tap, std::int64_t first, std::int64_t count, Rows<float> rows,
                        std::int64_t row_count) {
    const std::int64_t line = first / width.input;
    for (const ImagePart& part : parts) {
      const float* from = part.line(launch, line / lines, line % lines);
      const std::span columns = std::span(part.columns).subspan(first % width.input);
      for (std::int64_t row = 0; row < row_count; ++row) {
        for (std::int64_t i = 0; i < count; ++i) {
          std::copy_n(from + columns[(row * width.stride) + i], part.channels.size(),
                      rows.row(row) + ((tap + i) * window.input_channels) + part.channels.begin);
        }
      }
    }
  };
  gather(window, 0, pixels, to, copy);
}

}  // namespace mxc::cpu
