#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "base/io/file.h"
#include "onnx/import/array.h"

namespace convoy::onnx_import {

/// Reads the tensors that a model keeps in other files, which must be regular files inside its folder.
class ExternalData {
 public:
  /// `budget` must outlive this object. Each file that is opened raises the budget.
  ExternalData(Path folder, Budget& budget) : folder_(std::move(folder)), budget_(budget) {}

  /// Reads one tensor's bytes. `place` has its "location", "offset" and "length". Throws Error unless they describe
  /// exactly `bytes` bytes.
  std::string read(const std::map<std::string, std::string>& place, int64_t bytes);

 private:
  File open(const std::string& location);

  Path folder_;
  Budget& budget_;
  std::set<std::pair<uint64_t, uint64_t>> seen_;  // The device and inode of each file that has been opened.
};

}  // namespace convoy::onnx_import
