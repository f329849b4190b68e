#include <algorithm>
#include <utility>
#include <vector>

#include "ir/text/parser.h"
#include "runtime/file/layout.h"
#include "runtime/file/model_file.h"
#include "runtime/file/plugins.h"

namespace mxc {
namespace {

// How much of the file is resident at a time while it is checked. The kernel maps and releases
// huge pages whole, so pieces start at multiples of this.
constexpr std::uint64_t kPieceSize = std::uint64_t{4} << 20U;

void require_intact(bool holds, std::string_view fault) {
  require(holds, "the file is damaged: {}; copy or compile it again", fault);
}

// A mapped file, or the caller's memory.
class Storage {
 public:
  explicit Storage(std::shared_ptr<const MappedFile> file)
      : bytes_(file->bytes()), file_(std::move(file)) {}
  explicit Storage(std::span<const std::byte> bytes) : bytes_(bytes) {}

  std::span<const std::byte> bytes() const { return bytes_; }
  std::string_view text() const {
    return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()};
  }
  std::string name() const {
    return file_ != nullptr ? quote(file_->path().string()) : "the model in memory";
  }

  void release(std::span<const std::byte> part) const {
    if (file_ != nullptr) {
      file_->release(part);
    }
  }

  // The tensor must lie within the bytes.
  Tensor tensor(DType dtype, const Extents& shape, std::uint64_t offset) const {
    if (file_ != nullptr) {
      return Tensor::map(dtype, shape, file_, offset);
    }
    const std::byte* data = bytes_.subspan(offset).data();
    if (dtype == DType::kBool) {  // Any byte but 0 becomes 1.
      return Tensor::borrow(DType::kU8, shape, data).cast(dtype);
    }
    if (reinterpret_cast<std::uintptr_t>(data) % byte_width(dtype) == 0) {
      return Tensor::borrow(dtype, shape, data);
    }
    Tensor copy(dtype, shape);
    std::copy_n(data, copy.byte_size(), copy.mutable_data());
    return copy;
  }

 private:
  std::span<const std::byte> bytes_;
  std::shared_ptr<const MappedFile> file_;
};

// Takes consecutive parts off a text whose sizes cannot be trusted.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : text_(text) {}

  std::uint64_t position() const { return position_; }

  std::string_view take(std::uint64_t count, std::uint64_t item_size = 1) {
    require_intact(count <= (text_.size() - position_) / item_size, "its parts do not fit in it");
    const std::string_view part = text_.substr(position_, count * item_size);
    position_ += part.size();
    return part;
  }

  template <typename T>
  std::vector<T> take_array(std::uint64_t count) {
    const std::string_view part = take(count, sizeof(T));
    std::vector<T> items(count);
    std::ranges::copy(std::as_bytes(std::span(part)),
                      std::as_writable_bytes(std::span(items)).begin());
    return items;
  }

 private:
  std::string_view text_;
  std::uint64_t position_ = 0;
};

file::Header read_header(Cursor& cursor, std::string_view contents) {
  require(looks_like_model_file(contents), "the file is no compiled model");
  require(contents.size() >= sizeof(file::Header), "the file is cut short: it ends in its header");
  const file::Header header = cursor.take_array<file::Header>(1).front();
  require(header.version <= kModelFileVersion,
          "the file has format version {}, and this mxc reads versions up to {}; use a newer mxc, "
          "or compile the model again",
          header.version, kModelFileVersion);
  require(contents.size() >= header.file_size,
          "the file is cut short: it has {} of its {} bytes; copy or compile it again",
          contents.size(), header.file_size);
  require_intact(contents.size() == header.file_size, "it is longer than its header says");
  return header;
}

// The checksum of the bytes [begin, end), which it takes out of resident memory as it goes.
std::uint64_t checksum_of(const Storage& file, std::uint64_t begin, std::uint64_t end) {
  file::Checksum checksum;
  while (begin < end) {
    const std::uint64_t piece_begin = begin - (begin % kPieceSize);
    const std::uint64_t stop = std::min(end, piece_begin + kPieceSize);
    checksum.add(file.bytes().subspan(begin, stop - begin));
    file.release(file.bytes().subspan(piece_begin, stop - piece_begin));
    begin = stop;
  }
  return checksum.value();
}

// The head, and then each weight with the zeros before it.
class Sections {
 public:
  // `cursor` is at the end of the head.
  Sections(const Storage& file, Cursor cursor, std::span<const file::WeightEntry> entries)
      : file_(&file), bounds_{0, cursor.position()} {
    for (const file::WeightEntry& entry : entries) {
      cursor.take(entry.offset - cursor.position());
      cursor.take(entry.size);
      bounds_.push_back(cursor.position());
    }
    checksums_ = cursor.take_array<std::uint64_t>(entries.size() + 1);
    require_intact(cursor.position() == file.bytes().size(), "its parts do not fill it");
  }

  void check_head() const { require_intact(is_intact(0), "its graph fails the checksum"); }

  void check_weights() const {
    for (std::size_t i = 1; i < checksums_.size(); ++i) {
      require_intact(is_intact(i), fmt::format("weight {} fails the checksum", i - 1));
    }
  }

 private:
  bool is_intact(std::size_t section) const {
    return checksum_of(*file_, bounds_[section], bounds_[section + 1]) == checksums_[section];
  }

  const Storage* file_;
  std::vector<std::uint64_t> bounds_;
  std::vector<std::uint64_t> checksums_;
};

Manifest parse_manifest(std::string_view text) {
  Manifest manifest;
  while (!text.empty()) {
    const std::size_t space = text.find(' ');
    const std::size_t end = text.find('\n');
    require_intact(space < end && end != std::string_view::npos, "its manifest is malformed");
    manifest.emplace(text.substr(0, space), text.substr(space + 1, end - space - 1));
    text.remove_prefix(end + 1);
  }
  return manifest;
}

Module parse_graph(std::string_view text, const Storage& file,
                   std::span<const file::WeightEntry> entries) {
  std::map<std::int64_t, Constant> weights;
  const auto load_weight = [&](std::int64_t index, DType dtype, const Extents& shape) {
    require_intact(index >= 0 && index < std::ssize(entries), "its graph names a missing weight");
    constexpr std::string_view kWrongType = "a weight does not have the type that its graph says";
    const std::int64_t size = checked_multiply(element_count(shape), byte_width(dtype));
    require_intact(std::cmp_equal(size, entries[index].size), kWrongType);
    if (!weights.contains(index)) {
      weights.emplace(index, file.tensor(dtype, shape, entries[index].offset));
    }
    const Constant& weight = weights.at(index);
    require_intact(weight.dtype() == dtype && weight.shape() == shape, kWrongType);
    return weight;
  };
  return parse(text, {.file_name = "graph", .load_weight = load_weight});
}

ModelFile read_parts(const Storage& file, bool check_weights) {
  Cursor cursor(file.text());
  const file::Header header = read_header(cursor, file.text());
  const std::string_view manifest = cursor.take(header.manifest_size);
  const std::string_view graph = cursor.take(header.graph_size);
  const auto entries = cursor.take_array<file::WeightEntry>(header.weight_count);
  const Sections sections(file, cursor, entries);
  sections.check_head();

  ModelFile model{.manifest = parse_manifest(manifest)};
  require_plugins(model.manifest);
  // An outline's real graph is in the source model, which is stored as a weight.
  if (check_weights || model.manifest.contains(kOutlineKey)) {
    sections.check_weights();
  }
  model.module = parse_graph(graph, file, entries);
  file.release(file.bytes());
  return model;
}

ModelFile read_model(const Storage& file, ReadOptions options) {
  const auto file_name = [&] { return file.name(); };
  ModelFile model =
      with_context(file_name, [&] { return read_parts(file, options.check_weights); });
  if (!options.accept_outline && model.manifest.contains(kOutlineKey)) {
    fail(
        "{}: its graph depends on the values of {}, and the runtime alone cannot specialise it; "
        "run it with mxc, or make those inputs constants in the source model",
        file_name(), model.manifest.at(kOutlineKey));
  }
  return model;
}

}  // namespace

bool looks_like_model_file(std::string_view contents) {
  // Four bytes tell it from every other format, even when the file is cut inside its magic.
  constexpr std::size_t kDistinctive = 4;
  const std::string_view magic(file::kMagic.data(), file::kMagic.size());
  return contents.size() >= kDistinctive && magic.starts_with(contents.substr(0, magic.size()));
}

ModelFile read_model_file(const std::shared_ptr<const MappedFile>& file, ReadOptions options) {
  return read_model(Storage(file), options);
}

ModelFile read_model_bytes(std::span<const std::byte> bytes, ReadOptions options) {
  return read_model(Storage(bytes), options);
}

}  // namespace mxc
