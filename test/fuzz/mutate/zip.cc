#include "test/fuzz/mutate/zip.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <memory>

#include "test/fuzz/mutate/chance.h"

namespace mxc::fuzz {
namespace {

constexpr std::uint64_t kLargestMember = std::uint64_t{1} << 20U;

std::uint32_t crc32(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) {
        table[byte] = (table[byte] >> 1U) ^ ((table[byte] & 1U) * 0xedb88320U);
      }
    }
    return table;
  }();
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc = kTable[static_cast<std::uint8_t>(crc ^ byte)] ^ (crc >> 8U);
  }
  return ~crc;
}

// A deflate stream of blocks that are not compressed.
std::string deflate(std::string_view bytes) {
  constexpr std::size_t kLargestBlock = 0xffff;
  std::string stream;
  do {
    const std::string_view block = bytes.substr(0, kLargestBlock);
    bytes.remove_prefix(block.size());
    stream += bytes.empty() ? '\1' : '\0';
    stream += little_endian(block.size(), 2) + little_endian(~block.size(), 2);
    stream += block;
  } while (!bytes.empty());
  return stream;
}

}  // namespace

Members unzip(std::string_view archive) {
  zip_source_t* source = zip_source_buffer_create(archive.data(), archive.size(), 0, nullptr);
  const std::unique_ptr<zip_t, decltype(&zip_discard)> opened(
      zip_open_from_source(source, ZIP_RDONLY, nullptr), zip_discard);
  if (opened == nullptr) {
    zip_source_free(source);
    return {};
  }
  Members members;
  for (zip_int64_t index = 0; index < zip_get_num_entries(opened.get(), 0); ++index) {
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry(
        zip_fopen_index(opened.get(), index, 0), zip_fclose);
    zip_stat_t status{};
    if (entry == nullptr || zip_stat_index(opened.get(), index, ZIP_FL_ENC_RAW, &status) != 0 ||
        status.size > kLargestMember) {
      continue;
    }
    std::string contents(status.size, '\0');
    contents.resize(std::max<zip_int64_t>(zip_fread(entry.get(), contents.data(), status.size), 0));
    members.push_back({.name = status.name,
                       .contents = std::move(contents),
                       .deflated = status.comp_method == ZIP_CM_DEFLATE});
  }
  return members;
}

std::string zip(const Members& members) {
  constexpr std::uint64_t kVersion = 45;
  constexpr std::uint64_t kInZip64Field = 0xffffffff;
  const auto two = [](std::uint64_t value) { return little_endian(value, 2); };
  const auto four = [](std::uint64_t value) { return little_endian(value, 4); };
  std::string entries;
  std::string directory;
  for (const auto& [name, contents, deflated, claimed_size] : members) {
    const std::string data = deflated ? deflate(contents) : contents;
    const std::string extra = claimed_size ? two(1) + two(8) + little_endian(*claimed_size, 8) : "";
    // From the version needed, past the flags, the method and the time, to the fields' lengths.
    const std::string shared =
        two(kVersion) + two(0) + two(deflated ? ZIP_CM_DEFLATE : ZIP_CM_STORE) + four(0) +
        four(crc32(contents)) + four(data.size()) +
        four(claimed_size ? kInZip64Field : contents.size()) + two(name.size()) + two(extra.size());
    directory.append("PK\1\2").append(two(kVersion)).append(shared).append(10, '\0');
    directory.append(four(entries.size())).append(name).append(extra);
    entries.append("PK\3\4").append(shared).append(name).append(extra).append(data);
  }
  return entries + directory + "PK\5\6" + four(0) + two(members.size()) + two(members.size()) +
         four(directory.size()) + four(entries.size()) + two(0);
}

}  // namespace mxc::fuzz
