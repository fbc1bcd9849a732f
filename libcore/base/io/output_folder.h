#pragma once

#include <list>
#include <optional>
#include <string>

#include "base/io/file.h"
#include "base/io/unfinished.h"

namespace convoy {

/// A new folder that appears whole or not at all: it is filled beside its target, and renamed by commit(). Until then,
/// destruction or a fatal signal removes what was written. It never replaces a file.
class OutputFolder {
 public:
  /// Throws Error unless `target` is absent or an empty folder.
  explicit OutputFolder(const Path& target);

  /// The path at which to write the folder's file of this name.
  Path add(const std::string& name);

  void write(const std::string& name, std::string_view text);
  void commit();

 private:
  Path name_;
  Path target_;
  NewFolders parents_;
  std::optional<Unfinished> temporary_;
  std::list<Unfinished> files_;
};

}  // namespace convoy
