#include "frontends/torch/file/archive.h"

#include <zip.h>

#include <algorithm>
#include <cstring>
#include <ranges>
#include <span>
#include <utility>

namespace mxc::from_torch {
namespace {

constexpr std::int64_t kChunkSize = std::int64_t{1} << 18U;
// A read also maps the pages around it, up to a huge page, so more than a chunk is given back.
constexpr std::int64_t kReleasedSize = std::int64_t{4} << 20U;

using Entry = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

void require_zip(bool succeeded, zip_error_t* error) {
  if (!succeeded) {
    fail_damaged(zip_error_strerror(error));
  }
}

// Fills `bytes`, unless the entry ends first. libzip compares the checksum at the end.
std::size_t read_some(zip_file_t* entry, std::span<std::byte> bytes) {
  const zip_int64_t count = zip_fread(entry, bytes.data(), bytes.size());
  require_zip(count >= 0, zip_file_get_error(entry));
  return count;
}

void read_exactly(zip_file_t* entry, std::span<std::byte> bytes) {
  if (read_some(entry, bytes) != bytes.size()) {
    fail_damaged("it is shorter than the directory says");
  }
}

void require_end(zip_file_t* entry) {
  std::byte spare{};
  if (read_some(entry, {&spare, 1}) != 0) {
    fail_damaged("it is longer than the directory says");
  }
}

}  // namespace

void fail_damaged(std::string_view how) {
  fail("the archive is damaged ({}); copy it again, or write it again with torch.export.save", how);
}

Member::Member(std::shared_ptr<const MappedFile> file, std::uint64_t offset, std::int64_t size)
    : file_(std::move(file)), offset_(offset), size_(size) {}

Member::Member(Tensor inflated) : size_(inflated.size()), inflated_(std::move(inflated)) {}

std::string_view Member::text() const {
  if (file_) {
    return file_->text().substr(offset_, size_);
  }
  return {reinterpret_cast<const char*>(inflated_.data()), static_cast<std::size_t>(size_)};
}

Tensor Member::tensor(DType dtype, Extents shape, std::int64_t first_byte) const {
  if (file_) {
    return Tensor::map(dtype, std::move(shape), file_, offset_ + first_byte);
  }
  // A bool is read as a byte, so that any but 0 becomes 1.
  Tensor copy(dtype == DType::kBool ? DType::kU8 : dtype, std::move(shape));
  std::ranges::copy(inflated_.bytes().subspan(first_byte, copy.byte_size()), copy.mutable_data());
  return copy.cast(dtype);
}

Archive::Archive(std::shared_ptr<const MappedFile> file)
    : file_(std::move(file)),
      source_(zip_source_buffer_create(file_->bytes().data(), file_->bytes().size(), 0, nullptr),
              zip_source_free),
      zip_(source_ ? zip_open_from_source(source_.get(), ZIP_RDONLY, nullptr) : nullptr,
           zip_discard),
      read_bytes_(limits::member_bytes(file_->bytes().size(), limits::kFreeModelInflation)) {
  if (!zip_) {
    fail_damaged("it has no readable directory at its end, so it may be cut short");
  }
  zip_source_keep(source_.get());
  for (zip_int64_t index = 0; index < zip_get_num_entries(zip_.get(), 0); ++index) {
    const char* name = zip_get_name(zip_.get(), index, ZIP_FL_ENC_RAW);
    require_zip(name != nullptr, zip_get_error(zip_.get()));
    const std::string_view path = name;
    const std::string_view below = path.substr(path.find('/') + 1);
    if (!path.ends_with('/') && !indices_.emplace(below, index).second) {
      fail_damaged(fmt::format("it has {} twice", quote(below)));
    }
  }
}

std::vector<std::string> Archive::names() const {
  const auto names = std::views::keys(indices_);
  return {names.begin(), names.end()};
}

const Member& Archive::read(const std::string& name) {
  if (!has(name)) {
    fail_damaged(fmt::format("it lacks {}", quote(name)));
  }
  if (!members_.contains(name)) {
    with_context([&] { return quote(name); },
                 [&] { members_.emplace(name, load(indices_.at(name))); });
  }
  return members_.at(name);
}

Member Archive::load(std::uint64_t index) {
  zip_stat_t status{};
  require_zip(zip_stat_index(zip_.get(), index, 0, &status) == 0, zip_get_error(zip_.get()));
  const auto size = static_cast<std::int64_t>(std::min<zip_uint64_t>(status.size, ZIP_INT64_MAX));
  read_bytes_.add(size);
  inflated_bytes_.add(status.comp_method == ZIP_CM_STORE ? 0 : size);
  const Entry entry(zip_fopen_index(zip_.get(), index, 0), zip_fclose);
  require_zip(entry != nullptr, zip_get_error(zip_.get()));

  const bool is_stored = status.comp_method == ZIP_CM_STORE && size > 0;
  Tensor buffer(DType::kU8, {is_stored ? std::min(size, kChunkSize) : size});
  const std::span<std::byte> bytes(buffer.mutable_data(), buffer.size());
  if (!is_stored) {
    read_exactly(entry.get(), bytes);
    require_end(entry.get());
    return Member(buffer);
  }
  // libzip does not say where a member lies, but reading it for its checksum shows that.
  std::int64_t end = 0;
  for (std::int64_t left = size; left > 0; left -= kChunkSize) {
    const std::span<std::byte> chunk = bytes.first(std::min(left, kChunkSize));
    read_exactly(entry.get(), chunk);
    end = zip_source_tell(source_.get());
    invariant(end >= std::ssize(chunk), "libzip lost its place");
    const std::span<const std::byte> part = file_->bytes().first(end).last(chunk.size());
    invariant(std::memcmp(part.data(), chunk.data(), chunk.size()) == 0, "libzip reads ahead");
    file_->release(file_->bytes().first(end).last(std::min(end, kReleasedSize)));
  }
  require_end(entry.get());
  return {file_, static_cast<std::uint64_t>(end - size), size};
}

}  // namespace mxc::from_torch
