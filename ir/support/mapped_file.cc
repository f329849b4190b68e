#include "ir/support/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <functional>
#include <system_error>
#include <utility>

#include "ir/support/error.h"

namespace mxc {
namespace {

class Descriptor {
 public:
  // O_NONBLOCK, because opening a pipe would otherwise wait for a writer.
  explicit Descriptor(const std::filesystem::path& path)
      : number_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) {
      ::close(number_);
    }
  }

  int number() const { return number_; }

 private:
  int number_;
};

[[noreturn]] void fail_to_read(const std::filesystem::path& path) {
  const int code = errno;
  const bool exhausted = code == ENOMEM || code == EMFILE || code == ENFILE;
  fail(exhausted ? ErrorKind::kResource : ErrorKind::kInput, "cannot read {}: {}",
       quote(path.string()), std::generic_category().message(code));
}

}  // namespace

std::shared_ptr<const MappedFile> MappedFile::open(const std::filesystem::path& path) {
  const Descriptor file(path);
  struct stat status{};
  if (file.number() < 0 || ::fstat(file.number(), &status) != 0) {
    fail_to_read(path);
  }
  require(S_ISREG(status.st_mode), "cannot read {}: it is {}", quote(path.string()),
          S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");

  std::span<const std::byte> bytes;
  if (const auto size = static_cast<std::size_t>(status.st_size); size > 0) {
    const void* address = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
    if (address == MAP_FAILED) {
      fail_to_read(path);
    }
    bytes = {static_cast<const std::byte*>(address), size};
  }
  return std::shared_ptr<const MappedFile>(new MappedFile(path, bytes));
}

std::shared_ptr<const MappedFile> MappedFile::part_of(std::shared_ptr<const MappedFile> whole,
                                                      std::span<const std::byte> part) {
  const std::less_equal<> at_most;
  require(at_most(whole->bytes().data(), part.data()) &&
              at_most(std::to_address(part.end()), std::to_address(whole->bytes().end())),
          "the file is damaged: a part lies outside it");
  std::shared_ptr<MappedFile> file(new MappedFile(whole->path(), part));
  file->whole_ = std::move(whole);
  return file;
}

MappedFile::MappedFile(std::filesystem::path path, std::span<const std::byte> bytes)
    : path_(std::move(path)), bytes_(bytes) {}

MappedFile::~MappedFile() {
  if (!bytes_.empty() && whole_ == nullptr) {
    ::munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
  }
}

std::string_view MappedFile::text() const {
  return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()};
}

void MappedFile::release(std::span<const std::byte> part) const {
  if (part.empty()) {
    return;
  }
  if (whole_ != nullptr) {
    whole_->release(part);
    return;
  }
  // Pages shared with a neighbour go too. They are clean, so that costs it only a page fault.
  const std::ptrdiff_t into_page = (part.data() - bytes_.data()) % ::sysconf(_SC_PAGESIZE);
  ::madvise(const_cast<std::byte*>(part.data() - into_page), part.size() + into_page,
            MADV_DONTNEED);
}

}  // namespace mxc
