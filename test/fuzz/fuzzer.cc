// libFuzzer's entry points, for the format MXC_FUZZED_FORMAT.
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#include "test/fuzz/harness.h"

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): others chose the names.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace mxc::fuzz {
namespace {

std::string_view text_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// libFuzzer's own mutations know the dictionary, and what the parser has compared bytes with.
void scramble(std::string& bytes) {
  constexpr std::size_t kMostGrowth = 64;
  const std::size_t size = bytes.size();
  bytes.resize(size + kMostGrowth);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
}

std::size_t mutate(std::string_view file, std::string_view donor, std::span<std::uint8_t> out,
                   unsigned seed) {
  Chance chance(seed, scramble);
  const std::string mutant = MXC_FUZZED_FORMAT.mutate(file, donor, chance);
  return std::ranges::copy(mutant.substr(0, out.size()), out.begin()).out - out.begin();
}

// The bytes from the end of a mapping to the end of its page.
std::size_t slack_after(std::size_t size) { return -size % ::sysconf(_SC_PAGESIZE); }

}  // namespace

extern "C" {

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Harness harness(MXC_FUZZED_FORMAT);
  const TimeLimit limit;
  bool is_accepted = false;
  if (reports_finding([&] { is_accepted = harness.check(text_of(data, size)); })) {
    std::abort();
  }
  // Most mutants of a refused file fail where it does, so only one in eight may join the corpus.
  return is_accepted || size % 8 == 0 ? 0 : -1;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room,
                                    unsigned seed) {
  return mutate(text_of(data, size), text_of(data, size), {data, room}, seed);
}

std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* data, std::size_t size,
                                      const std::uint8_t* donor, std::size_t donor_size,
                                      std::uint8_t* out, std::size_t room, unsigned seed) {
  return mutate(text_of(data, size), text_of(donor, donor_size), {out, room}, seed);
}

// The parsers read mapped files, and AddressSanitizer does not know where one ends. The linker
// sends our calls through these two, which tell it.
void* __real_mmap(void* address, std::size_t size, int protection, int flags, int file, off_t from);
int __real_munmap(void* address, std::size_t size);

void* __wrap_mmap(void* address, std::size_t size, int protection, int flags, int file,
                  off_t from) {
  void* mapping = __real_mmap(address, size, protection, flags, file, from);
  if (file >= 0 && mapping != MAP_FAILED) {
    ASAN_POISON_MEMORY_REGION(static_cast<char*>(mapping) + size, slack_after(size));
  }
  return mapping;
}

int __wrap_munmap(void* address, std::size_t size) {
  ASAN_UNPOISON_MEMORY_REGION(address, size + slack_after(size));
  return __real_munmap(address, size);
}

}  // extern "C"
}  // namespace mxc::fuzz
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
