#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "base/io/file.h"

namespace convoy {

/// The files below a folder or inside an archive. There is no random access, since an archive is best read in order.
class FileTree {
 public:
  /// One file, during a visit.
  class Entry {
   public:
    virtual ~Entry() = default;

    /// The path from the top of the tree, with slashes. It need not be UTF-8.
    virtual const std::string& path() const = 0;

    /// The file's path on disk. Empty inside an archive.
    virtual Path file() const = 0;

    /// Reads up to `most` bytes from the start of the file. In an archive, a further call continues where the last one
    /// stopped.
    virtual Bytes read(int64_t most) = 0;
  };

  virtual ~FileTree() = default;

  /// Calls `visitor` for each file, in the same order every time. Skips hidden and system files, and returns their
  /// number.
  virtual int64_t visit(FunctionRef<void(Entry&)> visitor) = 0;
};

/// The tree visits files in sorted order, and follows links.
std::unique_ptr<FileTree> open_folder_tree(const Path& folder);

/// `file` is a tar or zip file.
std::unique_ptr<FileTree> open_archive_tree(File file);

bool starts_like_tar(std::string_view start);
bool starts_like_zip(std::string_view start);

/// Whether a file or folder of this name was made by a system or a tool, and not by the user.
bool is_hidden_name(std::string_view name);

}  // namespace convoy
