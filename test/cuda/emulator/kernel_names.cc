#include "test/cuda/emulator/kernel_names.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>

#include <cctype>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <string_view>
#include <vector>

#include "test/cuda/emulator/global_memory.h"

namespace mxc::emulator {
namespace {

template <typename T>
std::vector<T> read_array(std::istream& file, std::uint64_t offset, std::size_t count) {
  std::vector<T> array(count);
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(array.data()), static_cast<std::streamsize>(count * sizeof(T)));
  return array;
}

// Kernels are not exported, so the dynamic linker knows only which file they are in.
std::string symbol_at(const void* address) {
  Dl_info info;
  link_map* module = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0) {
    return "";
  }
  std::ifstream file(*module->l_name == '\0' ? "/proc/self/exe" : module->l_name, std::ios::binary);
  const Elf64_Ehdr header = read_array<Elf64_Ehdr>(file, 0, 1).front();
  const auto sections = read_array<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  std::string name;
  for (const Elf64_Shdr& section : sections) {
    const std::size_t count =
        section.sh_type == SHT_SYMTAB ? section.sh_size / sizeof(Elf64_Sym) : 0;
    for (const Elf64_Sym& symbol : read_array<Elf64_Sym>(file, section.sh_offset, count)) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
          module->l_addr + symbol.st_value == number_of(address)) {
        file.seekg(
            static_cast<std::streamoff>(sections.at(section.sh_link).sh_offset + symbol.st_name));
        std::getline(file, name, '\0');
      }
    }
  }
  return name;
}

// "void a::(anonymous namespace)::f<a::T>(a::P)" becomes "f<T>".
std::string shorten(std::string_view signature) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)";
  constexpr std::string_view kResult = "void ";
  std::string name;
  int depth = 0;
  for (std::size_t i = signature.starts_with(kResult) ? kResult.size() : 0; i < signature.size();) {
    const std::string_view rest = signature.substr(i);
    if (rest.starts_with(kAnonymous)) {
      i += kAnonymous.size();
    } else if (rest.starts_with("::")) {
      while (!name.empty() && (std::isalnum(name.back()) != 0 || name.back() == '_')) {
        name.pop_back();
      }
      i += 2;
    } else if (rest.front() == '(' && depth == 0) {
      break;
    } else {
      depth += static_cast<int>(rest.front() == '<') - static_cast<int>(rest.front() == '>');
      name += signature[i++];
    }
  }
  return name;
}

}  // namespace

std::string kernel_name(const void* kernel) {
  const std::unique_ptr<char, void (*)(void*)> signature(
      abi::__cxa_demangle(symbol_at(kernel).c_str(), nullptr, nullptr, nullptr), std::free);
  return signature == nullptr ? "kernel" : shorten(signature.get());
}

}  // namespace mxc::emulator
