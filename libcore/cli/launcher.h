#pragma once

#include <filesystem>

namespace convoy::cli {

/// The main() of `convoy`: becomes the tool that `argv` names, or else returns an exit status. The tools lie beside the
/// launcher in a build, and in `installed_tools`, relative to its folder, once installed. `installed_manual` is
/// the same kind of path, to the pages that `convoy help` shows.
int launch_tool(int argc, char** argv, const std::filesystem::path& installed_tools,
                const std::filesystem::path& installed_manual);

}  // namespace convoy::cli
