// A whole file, mapped read-only.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace mxc {

class MappedFile {
 public:
  // Raises an Error that names `path` if it is missing, unreadable or no regular file.
  static std::shared_ptr<const MappedFile> open(const std::filesystem::path& path);
  // A file that is stored inside another, and goes by that one's path.
  static std::shared_ptr<const MappedFile> part_of(std::shared_ptr<const MappedFile> whole,
                                                   std::span<const std::byte> part);

  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  const std::filesystem::path& path() const { return path_; }
  std::span<const std::byte> bytes() const { return bytes_; }
  std::string_view text() const;

  // Takes the pages of `part` out of resident memory. They come back when next read.
  void release(std::span<const std::byte> part) const;

 private:
  MappedFile(std::filesystem::path path, std::span<const std::byte> bytes);

  std::filesystem::path path_;
  std::span<const std::byte> bytes_;
  std::shared_ptr<const MappedFile> whole_;  // Owns the mapping of a part.
};

}  // namespace mxc
