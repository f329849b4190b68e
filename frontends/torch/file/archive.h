// The zip file in which PyTorch keeps a program.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ir/support/limits.h"
#include "ir/support/mapped_file.h"
#include "ir/tensor.h"

struct zip;         // NOLINT(readability-identifier-naming): libzip's own.
struct zip_source;  // NOLINT(readability-identifier-naming)

namespace mxc::from_torch {

// A member's bytes: a part of the mapped file or, if it was compressed, a copy.
class Member {
 public:
  Member(std::shared_ptr<const MappedFile> file, std::uint64_t offset, std::int64_t size);
  explicit Member(Tensor inflated);

  std::int64_t size() const { return size_; }
  std::string_view text() const;
  // The dense tensor that begins at this byte, which must lie within the member.
  Tensor tensor(DType dtype, Extents shape, std::int64_t first_byte) const;

 private:
  std::shared_ptr<const MappedFile> file_;
  std::uint64_t offset_ = 0;
  std::int64_t size_ = 0;
  Tensor inflated_;
};

// Members go by their paths below the one top folder, whose name is arbitrary.
class Archive {
 public:
  explicit Archive(std::shared_ptr<const MappedFile> file);

  std::vector<std::string> names() const;
  bool has(std::string_view name) const { return indices_.contains(name); }
  // Raises an Error if the member is missing, fails its checksum, or is too large for the file.
  const Member& read(const std::string& name);

 private:
  Member load(std::uint64_t index);

  std::shared_ptr<const MappedFile> file_;
  std::unique_ptr<zip_source, void (*)(zip_source*)> source_;
  std::unique_ptr<zip, void (*)(zip*)> zip_;
  std::map<std::string, std::uint64_t, std::less<>> indices_;
  std::map<std::string, Member> members_;
  limits::Tally read_bytes_;
  limits::Tally inflated_bytes_{limits::kInflatedBytes};
};

// Raises the Error for an archive that PyTorch cannot have written so.
[[noreturn]] void fail_damaged(std::string_view how);

}  // namespace mxc::from_torch
