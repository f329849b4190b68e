// Opens a plug-in's library.
#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cfenv>
#include <cstring>
#include <mutex>
#include <system_error>
#include <tuple>

#include "ir/support/mapped_file.h"
#include "plugin/plugin.h"

namespace mxc::host {
namespace {

namespace fs = std::filesystem;

// It differs once a file has been written to or replaced.
using Stamp = std::tuple<dev_t, ino_t, off_t, time_t, long>;

struct Loaded {
  void* library = nullptr;
  Stamp stamp;
  const Plugin* plugin = nullptr;  // Null if it was refused.
};

Stamp stamp_of(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) {
    fail("{}", std::generic_category().message(errno));
  }
  require(S_ISREG(status.st_mode), "it is not a file");
  return {status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec};
}

// The dynamic linker would map the missing part of a cut library, and die on reading it.
void require_whole_library(const fs::path& file) {
  const std::shared_ptr<const MappedFile> mapping = MappedFile::open(file);
  const std::string_view bytes = mapping->text();
  require(bytes.starts_with(ELFMAG), "it is no shared library");
  const auto require_within = [&](std::uint64_t offset, std::uint64_t size) {
    require(offset <= bytes.size() && size <= bytes.size() - offset, "it is cut short");
  };
  const auto read = [&](auto& into, std::uint64_t offset) {
    require_within(offset, sizeof into);
    std::memcpy(&into, bytes.data() + offset, sizeof into);
  };
  ElfW(Ehdr) header{};
  read(header, 0);
  require(header.e_phentsize == sizeof(ElfW(Phdr)), "it is no shared library for this machine");
  for (std::uint64_t i = 0; i < header.e_phnum; ++i) {
    ElfW(Phdr) segment{};
    read(segment, header.e_phoff + (i * sizeof segment));
    require_within(segment.p_offset, segment.p_filesz);
  }
}

// A library that was linked with -ffast-math makes the thread that loads it flush subnormals.
void* open_library(const fs::path& file) {
  std::fenv_t mode{};
  std::fegetenv(&mode);
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  std::fesetenv(&mode);
  if (library == nullptr) {
    fail("it cannot be loaded: {}", quote(dlerror()));
  }
  return library;
}

const Plugin* add_plugin(void* library, const fs::path& file) {
  auto* entry = reinterpret_cast<decltype(&mxc_plugin_entry)>(dlsym(library, "mxc_plugin_entry"));
  require(entry != nullptr,
          "it is no plug-in of mxc: it exports no mxc_plugin_entry, which MXC_PLUGIN defines");
  std::unique_ptr<const Plugin> plugin = read_plugin(entry(MXC_PLUGIN_ABI), file.string());
  ops::add_op_set(plugin->set);
  return plugin.release();
}

// No library is ever closed: graphs and models point into it, and it may have started threads.
const Plugin& load(const fs::path& path) {
  static std::mutex mutex;
  static auto* const all = new std::vector<Loaded>();

  require(!path.empty(), "its path is empty");
  const fs::path file = fs::absolute(path);  // So the dynamic linker searches nowhere.
  const Stamp stamp = stamp_of(file);
  require_whole_library(file);

  const std::scoped_lock lock(mutex);
  void* library = open_library(file);
  auto loaded = std::ranges::find(*all, library, &Loaded::library);
  if (loaded == all->end()) {
    loaded = all->insert(all->end(), {.library = library, .stamp = stamp});
  }
  require(loaded->stamp == stamp,
          "it has changed since this process loaded it, and cannot be loaded anew; start another");
  if (loaded->plugin == nullptr) {
    loaded->plugin = add_plugin(library, file);
  }
  return *loaded->plugin;
}

}  // namespace

const Plugin& load_plugin(const fs::path& path) {
  return with_context([&] { return "the plug-in " + quote(path.string()); },
                      [&]() -> const Plugin& { return load(path); });
}

}  // namespace mxc::host
