#include "frontends/onnx/file/other_formats.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstddef>
#include <string>

namespace mxc::from_onnx {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kCheckpoint =
    "a PyTorch checkpoint from torch.save, which holds no graph; load it into its nn.Module, and "
    "export that with torch.export.export and torch.export.save";

struct Signature {
  std::size_t offset = 0;
  std::string_view bytes;
  std::string_view format;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {.bytes = "version https://git-lfs",
     .format = "a Git LFS pointer; fetch the real file with `git lfs pull`"},
    {.bytes = "\x80\x02\x8a\x0a", .format = kCheckpoint},
    {.bytes = "\x80\x02", .format = "a Python pickle"},
    {.bytes = "\x80\x03", .format = "a Python pickle"},
    {.bytes = "\x80\x04", .format = "a Python pickle"},
    {.bytes = "\x80\x05", .format = "a Python pickle"},
    {.bytes = "\x1f\x8b", .format = "a gzip archive; unpack it first"},
    {.offset = 257, .bytes = "ustar", .format = "a tar archive; unpack it first"},
    {.bytes = "\x93NUMPY", .format = "a NumPy array"},
    {.bytes = "\x89HDF", .format = "an HDF5 file, as Keras writes them"},
    {.bytes = "GGUF", .format = "a GGUF file"},
    {.offset = 4, .bytes = "TFL3", .format = "a TensorFlow Lite model"},
    {.offset = 4, .bytes = "ORTM", .format = "an ONNX Runtime .ort file; use its source model"},
    {.offset = 4,
     .bytes = "\0\0\0\0{\""sv,
     .format = "a safetensors file, which holds weights and no graph; export the model to ONNX"},
});

// The directory at the end lists the members' names. PyTorch's archives have their own front end.
std::string_view identify_zip(std::string_view contents) {
  constexpr std::size_t kDirectorySize = std::size_t{1} << 20U;
  const std::string_view tail =
      contents.substr(contents.size() - std::min(contents.size(), kDirectorySize));
  return tail.find(".npy") != std::string_view::npos ? "a NumPy .npz archive"
                                                     : "a zip archive; unpack it first";
}

std::optional<std::string_view> identify_text(std::string_view contents) {
  constexpr std::size_t kSampleSize = 512;
  std::string sample;
  for (const unsigned char letter : contents.substr(0, kSampleSize)) {
    if (std::iscntrl(letter) != 0 && std::isspace(letter) == 0) {
      return std::nullopt;
    }
    sample += static_cast<char>(std::tolower(letter));
  }
  if (sample.find("<html") != std::string::npos ||
      sample.find("<!doctype html") != std::string::npos) {
    return "an HTML page; download the file itself, not the page that shows it";
  }
  return sample.starts_with('{') ? "a JSON file" : "a text file";
}

}  // namespace

std::optional<std::string_view> identify_other_format(std::string_view contents) {
  if (contents.starts_with("PK\x03\x04")) {
    return identify_zip(contents);
  }
  for (const Signature& signature : kSignatures) {
    if (contents.size() > signature.offset &&
        contents.substr(signature.offset).starts_with(signature.bytes)) {
      return signature.format;
    }
  }
  return identify_text(contents);
}

}  // namespace mxc::from_onnx
