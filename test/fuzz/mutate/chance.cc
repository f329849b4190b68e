#include "test/fuzz/mutate/chance.h"

#include <array>
#include <cstring>
#include <limits>
#include <utility>

namespace mxc::fuzz {

Chance::Chance(std::uint64_t seed, Scrambler scrambler)
    : random_(seed), scrambler_(std::move(scrambler)) {}

std::int64_t Chance::integer(std::int64_t old) {
  using Limits = std::numeric_limits<std::int64_t>;
  constexpr auto kEdges = std::to_array<std::int64_t>(
      {Limits::min(), Limits::min() + 1, -(1LL << 40), -(1LL << 31), 17, 33, 64, 255, 1025,
       1LL << 16, (1LL << 31) - 1, 1LL << 31, 1LL << 32, 1LL << 40, 1LL << 62, Limits::max() - 1,
       Limits::max()});
  if (one_in(3)) {
    return pick(kEdges);
  }
  if (one_in(3)) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(old) + below(5) - 2);
  }
  return one_in(4) ? 0 : random_.integer(-3, 12);
}

float Chance::real() {
  using Limits = std::numeric_limits<float>;
  return pick(std::array{0.0F, -1.0F, 0.3F, 2.5F, 1e-9F, 3e9F, -1e19F, Limits::denorm_min(),
                         Limits::max(), Limits::infinity(), -Limits::infinity(),
                         Limits::quiet_NaN()});
}

void Chance::scramble(std::string& bytes) {
  if (scrambler_) {
    scrambler_(bytes);
    return;
  }
  const std::size_t place = below(bytes.size() + 1);
  const auto byte = static_cast<char>(random_.bits());
  switch (below(6)) {
    case 0:
      bytes.resize(place);
      break;
    case 1:
      bytes.erase(place, 1 + below(8));
      break;
    case 2:
      bytes.insert(place, 1 + below(8), byte);
      break;
    case 3:
      bytes.insert(place, bytes.substr(below(bytes.size() + 1), below(32)));
      break;
    default:
      bytes.replace(place, 1, 1, byte);
  }
}

void Chance::change_integer(std::string& bytes, std::size_t offset, std::size_t width) {
  if (offset + width <= bytes.size()) {
    std::int64_t old = 0;
    std::memcpy(&old, &bytes[offset], width);
    bytes.replace(offset, width, little_endian(integer(old), width));
  }
}

std::string little_endian(std::uint64_t value, std::size_t width) {
  std::string bytes;
  for (; bytes.size() < width; value >>= 8U) {
    bytes += static_cast<char>(value);
  }
  return bytes;
}

}  // namespace mxc::fuzz
