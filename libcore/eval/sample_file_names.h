#pragma once

#include <string>
#include <string_view>
#include <unordered_set>

namespace convoy {

/// Gives each sample a file of its own inside a folder. Ids come from the data, and so may hold anything.
class SampleFileNames {
 public:
  /// `extension` is such as ".png".
  explicit SampleFileNames(std::string extension) : extension_(std::move(extension)) {}

  /// Returns a relative path with no "..", which keeps the id's folders and replaces an image's or array's extension.
  /// A sample without a usable id is named after `row_name`. A name that is taken already, in any case of its letters,
  /// gets "~" and `row`.
  std::string add(std::string_view id, std::string_view row_name, int64_t row);

  /// How many samples found their names taken.
  int64_t clashes() const { return clashes_; }

 private:
  std::string safe_path(std::string_view text) const;

  std::string extension_;
  std::unordered_set<std::string> taken_;
  int64_t clashes_ = 0;
};

}  // namespace convoy
