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
  /// `budget` must outlive it, and grows with each file.
  ExternalData(Path folder, Budget& budget) : folder_(std::move(folder)), budget_(budget) {}

  /// `place` has a tensor's "location", "offset" and "length". Throws Error unless they give `bytes` bytes.
  std::string read(const std::map<std::string, std::string>& place, int64_t bytes);

 private:
  File open(const std::string& location);

  Path folder_;
  Budget& budget_;
  std::set<std::pair<uint64_t, uint64_t>> seen_;  // devices and inodes
};

}  // namespace convoy::onnx_import
