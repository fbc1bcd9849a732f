#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "base/io/file.h"

namespace convoy {

/// The files below a folder or inside an archive. An archive is best read from start to end, so files are visited.
class FileTree {
 public:
  /// One file, during a visit.
  class Entry {
   public:
    virtual ~Entry() = default;

    /// Below the top, with slashes. It need not be UTF-8.
    virtual const std::string& path() const = 0;

    /// Empty inside an archive.
    virtual Path file() const = 0;

    /// Returns its start, or all of it if that is within `most` bytes. In an archive, a further call goes on where the
    /// last one stopped.
    virtual Bytes read(int64_t most) = 0;
  };

  virtual ~FileTree() = default;

  /// Every visit has the same order. Hidden and system files are passed over, and their number is returned.
  virtual int64_t visit(FunctionRef<void(Entry&)> visitor) = 0;
};

/// Visits in sorted order, and follows links.
std::unique_ptr<FileTree> open_folder_tree(const Path& folder);

/// A tar or zip file.
std::unique_ptr<FileTree> open_archive_tree(File file);

bool starts_like_tar(std::string_view start);
bool starts_like_zip(std::string_view start);

/// Whether a file or folder of this name was made by a system or a tool, and not by the user.
bool is_hidden_name(std::string_view name);

}  // namespace convoy
