#include "compiler/data/npz.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <list>
#include <map>
#include <memory>
#include <string_view>
#include <tuple>
#include <vector>

#include "compiler/data/npy.h"
#include "ir/support/limits.h"
#include "ir/support/mapped_file.h"

namespace mxc {
namespace {

constexpr std::string_view kSuffix = ".npy";
constexpr std::size_t kCopyBufferSize = std::size_t{1} << 20U;
// 1 January 1980, the first day that a zip can name.
constexpr zip_uint16_t kEpochDate = (1U << 5U) | 1U;

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using Entry = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

void require_zip(bool succeeded, zip_error_t* error) {
  if (!succeeded) {
    const bool out_of_memory = zip_error_code_zip(error) == ZIP_ER_MEMORY;
    fail(out_of_memory ? ErrorKind::kResource : ErrorKind::kInput, "bad zip archive: {}",
         std::string_view(zip_error_strerror(error)));
  }
}

Source memory_source(std::span<const std::byte> bytes) {
  Source source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free);
  if (source == nullptr) {
    throw std::bad_alloc();
  }
  return source;
}

// Null if the source holds no archive. The archive shares the ownership of the source.
Archive open_archive(const Source& source, int flags) {
  Archive archive(zip_open_from_source(source.get(), flags, nullptr), zip_discard);
  if (archive != nullptr) {
    zip_source_keep(source.get());
  }
  return archive;
}

Tensor read_array(zip_t* archive, const zip_stat_t& status) {
  const Entry entry(zip_fopen_index(archive, status.index, 0), zip_fclose);
  require_zip(entry != nullptr, zip_get_error(archive));
  const auto read_some = [&](std::span<std::byte> bytes) {
    const zip_int64_t count = zip_fread(entry.get(), bytes.data(), bytes.size());
    require_zip(count >= 0, zip_file_get_error(entry.get()));
    return count;
  };
  const auto read_all = [&](std::span<std::byte> bytes) {
    while (!bytes.empty()) {
      const zip_int64_t count = read_some(bytes);
      require(count > 0, "it is cut short");
      bytes = bytes.subspan(count);
    }
  };
  Tensor tensor = read_npy(read_all, status.size);
  // libzip compares the CRC only on meeting the end.
  std::array<std::byte, 1> beyond{};
  require(read_some(beyond) == 0, "it is longer than the archive says");
  return tensor;
}

NamedTensors read_arrays(const MappedFile& file,
                         const std::function<bool(const std::string&)>& wanted) {
  require(!file.text().empty(), "the file is empty");
  require(!file.text().starts_with("\x93NUMPY"),
          "this is a single array (.npy); name it with numpy.savez(FILE, NAME=array)");
  require(file.text().starts_with("PK"), "this is no .npz archive; write one with numpy.savez");
  const Archive archive = open_archive(memory_source(file.bytes()), ZIP_RDONLY);
  require(archive != nullptr, "the archive is cut short or damaged");

  // All sizes are checked before anything is inflated.
  std::map<std::string, zip_stat_t> members;
  limits::Tally read_bytes(limits::member_bytes(file.bytes().size(), limits::kFreeArrayInflation));
  limits::Tally inflated_bytes(limits::kInflatedBytes);
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t status{};
    require_zip(zip_stat_index(archive.get(), index, ZIP_FL_ENC_RAW, &status) == 0,
                zip_get_error(archive.get()));
    std::string name = status.name;
    if (name.ends_with(kSuffix)) {
      name.resize(name.size() - kSuffix.size());
    }
    if (wanted && !wanted(name)) {
      continue;
    }
    require(members.emplace(name, status).second, "it holds two arrays called {}", quote(name));
    const auto size = static_cast<std::int64_t>(std::min<zip_uint64_t>(status.size, ZIP_INT64_MAX));
    read_bytes.add(size);
    inflated_bytes.add(status.comp_method == ZIP_CM_STORE ? 0 : size);
  }
  NamedTensors arrays;
  for (const auto& member : members) {
    arrays[member.first] = with_context([&] { return "array " + quote(member.first); },
                                        [&] { return read_array(archive.get(), member.second); });
  }
  return arrays;
}

// `header` and `tensor` must last until the archive is closed.
void add_array(zip_t* archive, const std::string& name, const std::string& header,
               const Tensor& tensor) {
  require(name.find('\0') == std::string::npos, "an .npz cannot hold a name with a zero byte");
  // libzip asks for mutable bytes, but only reads those of an entry's source.
  const auto fragment = [](std::span<const std::byte> bytes) {
    return zip_buffer_fragment_t{
        .data = reinterpret_cast<zip_uint8_t*>(const_cast<std::byte*>(bytes.data())),
        .length = bytes.size()};
  };
  const std::array fragments = {fragment(std::as_bytes(std::span(header))),
                                fragment(tensor.bytes())};
  const Source source(zip_source_buffer_fragment(archive, fragments.data(), fragments.size(), 0),
                      zip_source_free);
  require_zip(source != nullptr, zip_get_error(archive));

  const std::string entry_name = name + std::string(kSuffix);
  const zip_int64_t index = zip_file_add(archive, entry_name.c_str(), source.get(), 0);
  require_zip(index >= 0, zip_get_error(archive));
  zip_source_keep(source.get());
  require_zip(zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
                  zip_file_set_dostime(archive, index, 0, kEpochDate, 0) == 0,
              zip_get_error(archive));
}

void copy_source(zip_source_t* source, OutputFile& out) {
  require_zip(zip_source_open(source) == 0, zip_source_error(source));
  std::vector<std::byte> buffer(kCopyBufferSize);
  while (const zip_int64_t count = zip_source_read(source, buffer.data(), buffer.size())) {
    require_zip(count > 0, zip_source_error(source));
    out.write(std::span(buffer).first(count));
  }
}

}  // namespace

NamedTensors read_npz(const std::filesystem::path& path,
                      const std::function<bool(const std::string&)>& wanted) {
  const std::shared_ptr<const MappedFile> file = MappedFile::open(path);
  return with_context([&] { return quote(path.string()); },
                      [&] { return read_arrays(*file, wanted); });
}

void write_npz(OutputFile& out, const NamedTensors& arrays) {
  // libzip seeks while it writes, and `out` may be a pipe, so the archive is built in memory.
  const Source memory = memory_source({});
  Archive archive = open_archive(memory, ZIP_TRUNCATE);
  if (archive == nullptr) {
    throw std::bad_alloc();
  }
  zip_set_archive_flag(archive.get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1);

  std::list<std::string> headers;
  for (const auto& array : arrays) {
    const std::string& name = array.first;
    const Tensor& tensor = array.second;
    with_context(
        [&] { return "array " + quote(name); },
        [&] { add_array(archive.get(), name, headers.emplace_back(npy_header(tensor)), tensor); });
  }
  require_zip(zip_close(archive.get()) == 0, zip_get_error(archive.get()));
  std::ignore = archive.release();  // Closing has freed it.
  copy_source(memory.get(), out);
}

}  // namespace mxc
