#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/io/file.h"

// Guesses what a user gave in place of the file or folder that a tool needs. Only error messages use the guess.

namespace convoy {

struct FileKind {
  std::string_view description;  ///< completes "it is ...", as in "a zip archive"
  std::string_view cure;         ///< the error's hint; empty if the fix depends on what was needed
};

/// Guesses a file's kind from `start`, its first bytes, and from the end of its name.
std::optional<FileKind> kind_of_file(const Path& name, std::string_view start);

/// Guesses a file's kind from its first bytes alone.
std::optional<FileKind> kind_of_content(std::string_view start);

/// Reads the `start` that kind_of_file() and kind_of_content() take.
std::string start_of_file(const File& file);

/// The Error "FILE is not `needed`", with what the file is instead. `hint` is used if the file's kind has no `cure`.
Error wrong_file(const File& file, std::string_view needed, const std::string& hint);

/// The Error "FOLDER holds no `needed`", with what the folder holds instead. `hint` is used if its kind is unknown.
Error wrong_folder(const Path& folder, std::string_view needed, const std::string& hint);

}  // namespace convoy
