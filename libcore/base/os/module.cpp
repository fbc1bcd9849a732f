#include "base/os/module.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>

#include "base/error.h"
#include "base/io/file.h"

namespace convoy {
namespace {

Path module_path(std::string_view name, const Path& tools_folder) {
  const char* chosen = name == "parquet" ? nullptr : std::getenv("CONVOY_MODULES");
  return (chosen != nullptr && *chosen != 0 ? Path(chosen) : tools_folder) / fmt::format("libconvoy-{}.so", name);
}

bool is_there(const Path& path) {
  std::error_code absent;
  return std::filesystem::exists(path, absent);
}

}  // namespace

bool has_module(std::string_view name) { return is_there(module_path(name, program_folder())); }

void* module_entry(std::string_view name) {
  const Path path = module_path(name, program_folder());
  if (!is_there(path)) {
    throw Error(fmt::format("this convoy was built without {}: there is no {}", name, path.string()),
                "build it again where CMake finds the CUDA toolkit, cuDNN and NCCL");
  }
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, fmt::format("convoy_open_{}", name).c_str());
  if (entry != nullptr) return entry;
  throw Error(fmt::format("cannot load the {} back end: {}", name, dlerror()),
              "add the folder that has that library to LD_LIBRARY_PATH, as `module load` does");
}

std::string back_ends() { return back_ends_in(program_folder()); }

std::string back_ends_in(const std::string& tools_folder) {
  std::string names = "cpu";
  for (const char* name : {"cuda", "nccl"}) {
    if (is_there(module_path(name, tools_folder))) names += fmt::format(", {}", name);
  }
  return names;
}

}  // namespace convoy
