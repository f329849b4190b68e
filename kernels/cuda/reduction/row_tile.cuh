// The part of a row that a team keeps in its registers.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/cuda/reduction/packet.cuh"
#include "kernels/cuda/reduction/team.cuh"

namespace mxc::cuda {

inline constexpr int kPacketsPerMember = 4;

// Whether a row is one tile, so that it need be read only once.
inline bool is_one_tile(int length, int width, const RowTeam& team) {
  return length <= kPacketsPerMember * width * team.size();
}

// One member's view of a tile. The members' packets alternate, so a team's accesses are contiguous.
// The row's length is a multiple of kWidth.
template <int kWidth>
class RowTile {
 public:
  using Packets = std::array<Packet<kWidth>, kPacketsPerMember>;
  using Floats = std::array<Vector<float, kWidth>, kPacketsPerMember>;

  MXC_DEVICE RowTile(const RowTeam& team, int length)
      : first_(team.member() * kWidth), step_(team.size() * kWidth), length_(length) {}

  // Calls `visit(tile)` for each tile from this one on; with kOnly, it is known to be the only one.
  template <bool kOnly, typename Visit>
  MXC_DEVICE void for_each_tile(const Visit& visit) const {
    if constexpr (kOnly) {
      visit(*this);
    } else {
      for (RowTile tile = *this; tile.has(0); tile.first_ += kPacketsPerMember * step_) {
        visit(tile);
      }
    }
  }

  // Calls `visit(element)` for those within the row.
  template <typename Visit>
  MXC_DEVICE void for_each(Floats& floats, const Visit& visit) const {
#pragma unroll
    for (int packet = 0; packet < kPacketsPerMember; ++packet) {
      if (has(packet)) {
#pragma unroll
        for (int i = 0; i < kWidth; ++i) {
          visit(floats[packet][i]);
        }
      }
    }
  }

  // A null row reads as zeros. Only single elements may have a stride.
  MXC_DEVICE Packets read(const TypedInput& row, std::int64_t stride = 1) const {
    Packets packets{};
#pragma unroll
    for (int packet = 0; packet < kPacketsPerMember; ++packet) {
      if (row && has(packet)) {
        packets[packet] = load_packet<kWidth>(row, column(packet) * stride);
      }
    }
    return packets;
  }

  // floats = combine(floats, packets), element by element.
  template <typename Combine>
  MXC_DEVICE void merge(Floats& floats, const Packets& packets, DType dtype,
                        const Combine& combine) const {
#pragma unroll
    for (int packet = 0; packet < kPacketsPerMember; ++packet) {
      if (has(packet)) {
        const Vector<float, kWidth> others = unpack_packet<kWidth>(packets[packet], dtype);
#pragma unroll
        for (int i = 0; i < kWidth; ++i) {
          floats[packet][i] = combine(floats[packet][i], others[i]);
        }
      }
    }
  }

  MXC_DEVICE void write(const TypedOutput& row, const Floats& floats,
                        std::int64_t stride = 1) const {
#pragma unroll
    for (int packet = 0; packet < kPacketsPerMember; ++packet) {
      if (has(packet)) {
        store_packet(row, column(packet) * stride, floats[packet]);
      }
    }
  }

 private:
  MXC_DEVICE int column(int packet) const { return first_ + (packet * step_); }
  MXC_DEVICE bool has(int packet) const { return column(packet) < length_; }

  int first_;
  int step_;
  int length_;
};

}  // namespace mxc::cuda
