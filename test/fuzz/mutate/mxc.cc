#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "ir/support/integers.h"
#include "runtime/file/layout.h"
#include "test/fuzz/mutate/mutators.h"

namespace mxc::fuzz {
namespace {

constexpr std::size_t kWord = sizeof(std::uint64_t);

struct Parts {
  std::uint64_t version = 0;
  std::string manifest;
  std::string graph;
  std::vector<std::string> weights;
};

template <typename T>
T object_at(std::string_view bytes, std::size_t offset) {
  T object;
  std::memcpy(static_cast<void*>(&object), &bytes[offset], sizeof object);
  return object;
}

std::optional<Parts> unpack(std::string_view bytes) {
  if (bytes.size() < sizeof(file::Header)) {
    return std::nullopt;
  }
  const auto header = object_at<file::Header>(bytes, 0);
  const std::size_t graph = sizeof header + header.manifest_size;
  const std::size_t table = graph + header.graph_size;
  if (std::max({header.manifest_size, header.graph_size, header.weight_count}) > bytes.size() ||
      table + (header.weight_count * sizeof(file::WeightEntry)) > bytes.size()) {
    return std::nullopt;
  }
  Parts parts{.version = header.version,
              .manifest = std::string(bytes.substr(sizeof header, header.manifest_size)),
              .graph = std::string(bytes.substr(graph, header.graph_size))};
  for (std::size_t index = 0; index < header.weight_count; ++index) {
    const auto entry =
        object_at<file::WeightEntry>(bytes, table + (index * sizeof(file::WeightEntry)));
    parts.weights.emplace_back(bytes.substr(std::min(entry.offset, bytes.size()), entry.size));
  }
  return parts;
}

std::string checksum_of(std::string_view bytes) {
  file::Checksum checksum;
  checksum.add(std::as_bytes(std::span(bytes)));
  return little_endian(checksum.value(), kWord);
}

// With `lies`, one number of the header or of the weights' table is wrong, but has its checksum.
std::string pack(const Parts& parts, bool lies, Chance& chance) {
  const std::size_t table = sizeof(file::Header) + parts.manifest.size() + parts.graph.size();
  const std::size_t head_size = table + (parts.weights.size() * sizeof(file::WeightEntry));
  std::string entries;
  std::string weights;
  std::string checksums;
  for (const std::string& weight : parts.weights) {
    const auto end = static_cast<std::int64_t>(head_size + weights.size());
    const std::int64_t offset = round_up(end, file::kWeightAlignment);
    const std::string section = std::string(offset - end, '\0') + weight;
    entries += little_endian(offset, kWord) + little_endian(weight.size(), kWord);
    weights += section;
    checksums += checksum_of(section);
  }
  const file::Header header{.version = parts.version,
                            .file_size = head_size + weights.size() + kWord + checksums.size(),
                            .manifest_size = parts.manifest.size(),
                            .graph_size = parts.graph.size(),
                            .weight_count = parts.weights.size()};
  std::string numbers(reinterpret_cast<const char*>(&header), sizeof header);
  numbers += entries;
  if (lies) {
    chance.change_integer(numbers, kWord * chance.below(numbers.size() / kWord), kWord);
  }
  const std::string head = numbers.insert(sizeof header, parts.manifest + parts.graph);
  return head + weights + checksum_of(head) + checksums;
}

}  // namespace

std::string mutate_mxc(std::string_view file, std::string_view donor, Chance& chance) {
  std::optional<Parts> parts = unpack(file);
  if (!parts || chance.one_in(16)) {
    std::string bytes(file);
    chance.scramble(bytes);
    return bytes;
  }
  const Parts other = unpack(donor).value_or(*parts);
  const std::size_t choice = chance.below(16);
  if (choice == 1) {
    parts->manifest = mutate_text(parts->manifest, other.manifest, chance);
  } else if (choice == 2) {
    chance.change_list(parts->weights, other.weights);
  } else if (choice == 3 && !parts->weights.empty()) {
    chance.scramble(chance.pick(parts->weights));
  } else if (choice != 0) {
    parts->graph = mutate_text(parts->graph, other.graph, chance);
  }
  return pack(*parts, choice == 0, chance);
}

}  // namespace mxc::fuzz
