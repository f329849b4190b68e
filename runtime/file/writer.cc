#include <initializer_list>
#include <unordered_map>
#include <vector>

#include "ir/text/parser.h"
#include "ir/text/printer.h"
#include "runtime/file/layout.h"
#include "runtime/file/model_file.h"
#include "runtime/file/plugins.h"

namespace mxc {
namespace {

using Bytes = std::span<const std::byte>;

template <typename Range>
Bytes bytes_of(const Range& range) {
  return std::as_bytes(std::span(range));
}

struct PrintedGraph {
  std::string text;
  std::vector<Constant> weights;
};

PrintedGraph print_graph(const Module& module) {
  PrintedGraph graph;
  std::unordered_map<const void*, std::int64_t> indices;
  const auto store_weight = [&](const Constant& weight) {
    const auto [entry, is_new] = indices.try_emplace(weight.identity(), std::ssize(graph.weights));
    if (is_new) {
      graph.weights.push_back(weight);
    }
    return entry->second;
  };
  graph.text = to_text(module, {.store_weight = store_weight});
  return graph;
}

// Better to fail now than to hand over a file that cannot be opened.
void check_readable(const PrintedGraph& graph) {
  const auto load_weight = [&](std::int64_t index, DType, const Extents&) {
    return graph.weights.at(index);
  };
  try {
    parse(graph.text, {.file_name = "graph", .load_weight = load_weight});
  } catch (const Error& error) {
    fail(ErrorKind::kInternal, "the compiled graph cannot be read back: {}", error.what());
  }
}

std::string print_manifest(const Manifest& manifest) {
  std::string text;
  for (const auto& [key, value] : manifest) {
    invariant(
        key.find_first_of(" \n") == std::string::npos && value.find('\n') == std::string::npos,
        "the manifest cannot hold the entry {}", quote(key));
    text += fmt::format("{} {}\n", key, value);
  }
  return text;
}

// Returns the checksum of what it wrote.
std::uint64_t write_section(OutputFile& out, std::initializer_list<Bytes> pieces) {
  file::Checksum checksum;
  for (const Bytes piece : pieces) {
    checksum.add(piece);
    out.write(piece);
  }
  return checksum.value();
}

}  // namespace

std::int64_t write_model_file(OutputFile& out, const Module& module, const Manifest& manifest) {
  const std::string manifest_text = print_manifest(with_plugins(manifest, *module.graph));
  const PrintedGraph graph = print_graph(module);
  check_readable(graph);

  const std::size_t count = graph.weights.size();
  const std::uint64_t head_size = sizeof(file::Header) + manifest_text.size() + graph.text.size() +
                                  (count * sizeof(file::WeightEntry));
  std::vector<file::WeightEntry> entries;
  auto end = static_cast<std::int64_t>(head_size);
  for (const Constant& weight : graph.weights) {
    const std::int64_t offset = round_up(end, file::kWeightAlignment);
    entries.push_back({.offset = static_cast<std::uint64_t>(offset),
                       .size = static_cast<std::uint64_t>(weight.byte_size())});
    end = checked_add(offset, weight.byte_size());
  }
  const file::Header header{.version = kModelFileVersion,
                            .file_size = end + ((count + 1) * sizeof(std::uint64_t)),
                            .manifest_size = manifest_text.size(),
                            .graph_size = graph.text.size(),
                            .weight_count = count};

  std::vector<std::uint64_t> checksums = {
      write_section(out, {bytes_of(std::span(&header, 1)), bytes_of(manifest_text),
                          bytes_of(graph.text), bytes_of(entries)})};
  constexpr std::array<std::byte, file::kWeightAlignment> kZeros{};
  std::uint64_t position = head_size;
  for (std::size_t i = 0; i < count; ++i) {
    const Bytes padding = bytes_of(kZeros).first(entries[i].offset - position);
    const Tensor weight = graph.weights[i].load();
    checksums.push_back(write_section(out, {padding, weight.bytes()}));
    weight.release_pages();
    position = entries[i].offset + entries[i].size;
  }
  out.write(bytes_of(checksums));
  return static_cast<std::int64_t>(header.file_size);
}

}  // namespace mxc
