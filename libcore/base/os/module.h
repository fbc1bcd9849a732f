#pragma once

#include <string>
#include <string_view>

// A module is a back end in a shared library of its own, libconvoy-NAME.so, so that the tools start on hosts that lack
// its vendor's libraries. It lies beside the tools, or in the folder that CONVOY_MODULES names. It has its own copy of
// the code that it uses, so it must neither print nor touch global state.

namespace convoy {

/// Whether the module's library file exists. The library may still fail to load.
bool has_module(std::string_view name);

/// Loads the module, never to unload it, and returns its function convoy_open_NAME. Throws Error if it cannot.
void* module_entry(std::string_view name);

/// The back ends that are installed, as in "cpu, cuda, nccl".
std::string back_ends();

/// back_ends() for the tools in `tools_folder`. The `convoy` launcher needs it, as it is installed in another folder.
std::string back_ends_in(const std::string& tools_folder);

}  // namespace convoy

/// Begins the definition of a module's one visible function.
#define CONVOY_MODULE_ENTRY extern "C" __attribute__((visibility("default")))
