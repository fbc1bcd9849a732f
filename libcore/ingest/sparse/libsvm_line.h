#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace convoy {

/// One line of a LIBSVM file: "label qid:7 index:value ... # comment". Every part may be absent.
struct LibsvmLine {
  struct Entry {
    uint32_t index;
    float value;
  };

  std::vector<double> labels;
  bool has_list = false;       ///< the labels are written with commas, as in "1,3"
  std::vector<Entry> entries;  ///< by rising index

  /// Returns false for a blank line or a comment. Throws a BadSample that names no file or line.
  bool parse(std::string_view line);
};

}  // namespace convoy
