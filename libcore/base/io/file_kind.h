#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/io/file.h"

// For messages only: what a user gave in place of the file or folder that a tool needs.

namespace convoy {

struct FileKind {
  std::string_view description;  ///< as in "it is ..."
  std::string_view cure;         ///< empty if that depends on what was needed
};

/// By a file's first bytes, or else by its name.
std::optional<FileKind> kind_of_file(const Path& name, std::string_view start);

/// By its first bytes alone.
std::optional<FileKind> kind_of_content(std::string_view start);

/// As many bytes as the two functions above look at.
std::string start_of_file(const File& file);

/// "FILE is not `needed`", with what it is instead. `hint` serves if that kind has no cure of its own.
Error wrong_file(const File& file, std::string_view needed, const std::string& hint);

/// "FOLDER holds no `needed`", with what it holds instead. `hint` serves if that is nothing known.
Error wrong_folder(const Path& folder, std::string_view needed, const std::string& hint);

}  // namespace convoy
