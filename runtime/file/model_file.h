// Reads and writes compiled models (.mxc). runtime/file/layout.h describes the bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "ir/module.h"
#include "ir/support/mapped_file.h"
#include "runtime/file/output_file.h"

namespace mxc {

// Every release reads the files of this version and of all earlier ones.
inline constexpr std::uint64_t kModelFileVersion = 1;

// How a model was compiled. Keys hold no spaces, and neither keys nor values hold line breaks.
using Manifest = std::map<std::string, std::string>;

// A file with this key holds only the outline of a model, and the source from which the compiler
// makes a graph for the values of some inputs. The value names them.
inline constexpr const char* kOutlineKey = "specialized-for";

struct ReadOptions {
  bool accept_outline = false;
  // Reads the whole file, and compares each weight with its checksum.
  bool check_weights = false;
};

struct ModelFile {
  Manifest manifest;
  Module module;
};

// Holds one weight in memory at a time, and stores a shared one once. Returns the file's size.
std::int64_t write_model_file(OutputFile& out, const Module& module, const Manifest& manifest);

// Whether `contents` starts as an .mxc does.
bool looks_like_model_file(std::string_view contents);

// The weights stay in the mapped file, and are not resident. Raises an Error if the file is cut or
// of a later version, or if its header, manifest or graph is damaged.
ModelFile read_model_file(const std::shared_ptr<const MappedFile>& file, ReadOptions options = {});

// The same for a file in the caller's memory. The weights are views of `bytes`, which must stay
// alive and unchanged for as long as anything made from the module. A misaligned weight is copied.
ModelFile read_model_bytes(std::span<const std::byte> bytes, ReadOptions options = {});

}  // namespace mxc
