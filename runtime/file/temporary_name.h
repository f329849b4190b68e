// The name of a file that must not outlive the work on it.
#pragma once

#include <filesystem>

namespace mxc {

// The destructor removes whatever has the name.
class TemporaryName {
 public:
  explicit TemporaryName(std::filesystem::path path);
  TemporaryName(const TemporaryName&) = delete;
  TemporaryName& operator=(const TemporaryName&) = delete;
  ~TemporaryName();

  // A hidden name in `folder` that no other process will choose.
  static std::filesystem::path unique_in(const std::filesystem::path& folder);

  const std::filesystem::path& path() const { return path_; }

  // Does for every name of this process what its destructor would. A signal handler may call it.
  static void remove_all() noexcept;

 private:
  std::filesystem::path path_;
};

}  // namespace mxc
