// Finds and loads the device library.
#include <dlfcn.h>
#include <link.h>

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

// The shared library or the program that holds this code, with links resolved.
fs::path own_file() {
  Dl_info symbol{};
  link_map* module = nullptr;
  const bool in_library =
      dladdr1(kLibraryVariable, &symbol, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) != 0 &&
      *module->l_name != '\0';
  std::error_code error;
  return fs::canonical(in_library ? module->l_name : "/proc/self/exe", error);
}

// Taken at load time: a library that was opened by a relative path cannot be found once the
// process has changed its folder. It is empty if it is unknown.
const fs::path kOwnFolder = own_file().parent_path();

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
  if (kOwnFolder.empty()) {
    fail(ErrorKind::kResource, "cannot tell where mxc is installed; set {} to the path of {}",
         kLibraryVariable, kLibraryName);
  }
  // The places for libmxc.so, the Python extension and the programs.
  const fs::path libraries = kOwnFolder.parent_path() / "lib";
  for (const fs::path& place : {kOwnFolder, kOwnFolder / "lib", libraries}) {
    if (fs::is_regular_file(place / kLibraryName, error)) {
      return place / kLibraryName;
    }
  }
  fail(ErrorKind::kResource,
       "the CUDA back end is not installed: there is no {} in {}, its lib/ or {}. Build mxc with "
       "nvcc 12 or newer on the PATH, or set {} to that file",
       kLibraryName, quote(kOwnFolder.string()), quote(libraries.string()), kLibraryVariable);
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
