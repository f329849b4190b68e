// A file that appears whole or not at all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "runtime/file/temporary_name.h"

namespace mxc {

// Writes to a temporary file in the destination's folder, which `commit` renames. Where the file
// system allows it, that file has no name until then, so that not even a killed process leaves it.
// The old file's bytes never change, so a process that has it mapped can go on.
//
// Errors name the destination. They are of kind kResource if the machine is at fault.
class OutputFile {
 public:
  enum class Place : std::uint8_t {
    kAnywhere,  // A symbolic link is followed; a device or a pipe is written directly.
    kInFolder,  // For a file that belongs with others: a link is replaced, and a pipe refused.
  };

  explicit OutputFile(std::filesystem::path path, Place place = Place::kAnywhere);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  // Discards what was not committed.
  ~OutputFile();

  const std::filesystem::path& path() const { return path_; }
  // Where this process can open the temporary file, until the commit.
  std::filesystem::path temporary_path() const;

  // Shows `observer` the bytes that are written from now on.
  void observe(std::function<void(std::span<const std::byte>)> observer) {
    observer_ = std::move(observer);
  }

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  // Waits until the bytes are on the disk. Some file systems report only here that it is full.
  void sync();
  // Gives the temporary file a further name, which is the caller's to remove. Returns false if
  // that cannot be done, as on a file system without hard links.
  bool link_as(const std::filesystem::path& name) const;
  // Syncs, and renames.
  void commit();

 private:
  void open_temporary(Place place);

  std::filesystem::path path_;
  std::filesystem::path destination_;  // path_ with links resolved; empty for a device or pipe.
  std::optional<TemporaryName> temporary_;  // Unless the temporary file has no name.
  int descriptor_ = -1;
  std::size_t idle_bytes_ = 0;  // Written, but not yet on their way to the disk.
  std::function<void(std::span<const std::byte>)> observer_;
};

// Raises the Error for this `errno`.
[[noreturn]] void fail_to_write(const std::filesystem::path& path, int error_number);

}  // namespace mxc
