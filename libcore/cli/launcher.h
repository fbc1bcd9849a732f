#pragma once

#include <filesystem>

namespace convoy::cli {

/// The main() of `convoy`: becomes the tool that `argv` names, or else returns an exit status. The tools lie beside the
/// launcher in a build, and in `installed_tools`, relative to its folder, once installed.
int launch_tool(int argc, char** argv, const std::filesystem::path& installed_tools);

}  // namespace convoy::cli
