#include "runtime/file/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>
#include <utility>

#include "ir/support/error.h"

namespace mxc {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kNewFileMode = 0666;  // The umask narrows it.
// After this many bytes the disk is set to work, so that little is left to wait for at the end.
constexpr std::size_t kWriteBehindSize = std::size_t{16} << 20U;

std::string link_to(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

// Returns -1 if this system cannot make such a file, or could not name it later.
int open_unnamed([[maybe_unused]] const fs::path& folder) {
#ifdef O_TMPFILE
  const int descriptor = ::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode);
  if (descriptor < 0 || ::access(link_to(descriptor).c_str(), F_OK) == 0) {
    return descriptor;
  }
  ::close(descriptor);
#endif
  return -1;
}

void start_writing_back([[maybe_unused]] int descriptor) {
#ifdef SYNC_FILE_RANGE_WRITE
  ::sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
#endif
}

// Some file systems have no permissions, so a failure is not reported.
void copy_permissions(const fs::path& old_file, int descriptor) {
  std::error_code error;
  if (const fs::file_status old = fs::symlink_status(old_file, error); fs::is_regular_file(old)) {
    ::fchmod(descriptor, static_cast<mode_t>(old.permissions() & fs::perms::all));
  }
}

// Makes a rename outlast a power cut. It has happened, so a failure here is not reported.
void sync_folder(const fs::path& folder) {
  if (const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
      descriptor >= 0) {
    ::fsync(descriptor);
    ::close(descriptor);
  }
}

ErrorKind kind_of(int error_number) {
  switch (error_number) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case EIO:
    case EPIPE:
    case ENOMEM:
    case EMFILE:
    case ENFILE:
      return ErrorKind::kResource;
    default:
      return ErrorKind::kInput;
  }
}

}  // namespace

OutputFile::OutputFile(fs::path path, Place place) : path_(std::move(path)) {
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    require(place == Place::kAnywhere, "cannot write {}: it exists, and is no regular file",
            quote(path_.string()));
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    open_temporary(place);
  }
  if (descriptor_ < 0) {
    fail_to_write(path_, errno);
  }
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) {
    ::close(descriptor_);
  }
}

void OutputFile::open_temporary(Place place) {
  if (!path_.has_filename()) {
    fail_to_write(path_, ENOENT);
  }
  std::error_code error;
  destination_ = fs::absolute(path_, error);
  if (place == Place::kAnywhere) {
    destination_ = fs::weakly_canonical(destination_, error);
  }
  if (error) {
    fail_to_write(path_, error.value());
  }
  descriptor_ = open_unnamed(destination_.parent_path());
  if (descriptor_ >= 0) {
    return;
  }
  temporary_.emplace(TemporaryName::unique_in(destination_.parent_path()));
  descriptor_ =
      ::open(temporary_->path().c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kNewFileMode);
}

fs::path OutputFile::temporary_path() const {
  return temporary_ ? temporary_->path() : fs::path(link_to(descriptor_));
}

void OutputFile::write(std::span<const std::byte> bytes) {
  if (observer_) {
    observer_(bytes);
  }
  while (!bytes.empty()) {
    const ssize_t written =
        ::write(descriptor_, bytes.data(), std::min(bytes.size(), kWriteBehindSize));
    if (written >= 0) {
      bytes = bytes.subspan(written);
      idle_bytes_ += written;
    } else if (errno != EINTR) {
      fail_to_write(path_, errno);
    }
    if (idle_bytes_ >= kWriteBehindSize && !destination_.empty()) {
      start_writing_back(descriptor_);
      idle_bytes_ = 0;
    }
  }
}

void OutputFile::sync() {
  // EINVAL: the file system has no such thing.
  if (!destination_.empty() && ::fsync(descriptor_) != 0 && errno != EINVAL) {
    fail_to_write(path_, errno);
  }
}

bool OutputFile::link_as(const fs::path& name) const {
  return ::linkat(AT_FDCWD, temporary_path().c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) ==
         0;
}

void OutputFile::commit() {
  if (destination_.empty()) {
    return;
  }
  copy_permissions(destination_, descriptor_);
  sync();
  if (!temporary_) {
    // A link cannot replace a file, so the unnamed file needs a name of its own first.
    temporary_.emplace(TemporaryName::unique_in(destination_.parent_path()));
    if (::linkat(AT_FDCWD, link_to(descriptor_).c_str(), AT_FDCWD, temporary_->path().c_str(),
                 AT_SYMLINK_FOLLOW) != 0) {
      fail_to_write(path_, errno);
    }
  }
  if (::close(std::exchange(descriptor_, -1)) != 0 ||
      std::rename(temporary_->path().c_str(), destination_.c_str()) != 0) {
    fail_to_write(path_, errno);
  }
  temporary_.reset();
  sync_folder(destination_.parent_path());
}

void fail_to_write(const fs::path& path, int error_number) {
  fail(kind_of(error_number), "cannot write {}: {}", quote(path.string()),
       std::generic_category().message(error_number));
}

}  // namespace mxc
