// Finds and loads the device library.
#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <system_error>

#include "kernels/cuda/backend.h"
#include "kernels/cuda/entry.h"
#include "kernels/cuda/interface_digest.h"

namespace mxc::cuda {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLibraryName = "libmxc_cuda.so";
constexpr const char* kLibraryVariable = "MXC_CUDA_LIBRARY";

// The path is absolute, so that the dynamic linker searches nowhere.
fs::path find_library() {
  std::error_code error;
  if (const char* chosen = std::getenv(kLibraryVariable); chosen != nullptr && *chosen != '\0') {
    if (!fs::is_regular_file(chosen, error)) {
      fail(ErrorKind::kResource, "{} names {}, which is not a file", kLibraryVariable,
           quote(chosen));
    }
    return fs::absolute(chosen);
  }
  const fs::path folder = fs::read_symlink("/proc/self/exe", error).parent_path();
  if (error) {
    fail(ErrorKind::kResource, "cannot tell where the program is ({}); set {} to the path of {}",
         error.message(), kLibraryVariable, kLibraryName);
  }
  const fs::path libraries = folder.parent_path() / "lib";
  for (const fs::path& place : {libraries, folder}) {
    if (fs::is_regular_file(place / kLibraryName, error)) {
      return place / kLibraryName;
    }
  }
  fail(ErrorKind::kResource,
       "the CUDA back end is not installed: there is no {} in {} or {}. Build mxc with nvcc 12 or "
       "newer on the PATH, or set {} to that file",
       kLibraryName, quote(libraries.string()), quote(folder.string()), kLibraryVariable);
}

// The library is never unloaded: memory, streams and errors that it made all point into its code.
const Entry& load_entry(const fs::path& path) {
  const std::string name = quote(path.string());
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const std::string_view reason = dlerror();
    fail(ErrorKind::kResource, "cannot load the CUDA back end {}: {}{}", name, reason,
         reason.starts_with("libcublasLt")
             ? ". Install cuBLAS of that CUDA version, or add its folder to LD_LIBRARY_PATH"
             : "");
  }
  auto* entry = reinterpret_cast<decltype(&mxc_cuda_entry)>(dlsym(library, "mxc_cuda_entry"));
  if (entry == nullptr) {
    fail(ErrorKind::kResource, "{} is not the CUDA back end of mxc", name);
  }
  if (std::string_view(entry()->digest) != kInterfaceDigest) {
    fail(ErrorKind::kResource, "{} belongs to another build of mxc; build or install both together",
         name);
  }
  return *entry();
}

}  // namespace

std::shared_ptr<const Device> open_device() { return load_entry(find_library()).open(); }

}  // namespace mxc::cuda
