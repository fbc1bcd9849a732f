#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "base/file.h"
#include "base/shape.h"

namespace convoy {

using Metadata = std::map<std::string, std::string>;

struct TensorInfo {
  std::string name;
  DType dtype = DType::F32;
  Shape shape;

  int64_t bytes() const { return element_count(shape) * size_of(dtype); }
};

/// Any safetensors file. Opening checks the header against the file's size and, if convoy wrote it, its checksum.
class SafetensorsFile {
 public:
  /// "-" is stdin.
  explicit SafetensorsFile(const Path& path) : SafetensorsFile(File::open_seekable(path)) {}
  explicit SafetensorsFile(File file);

  const std::string& name() const { return file_.name(); }
  const Metadata& metadata() const { return metadata_; }

  /// In the order of their data.
  const std::vector<TensorInfo>& tensors() const { return tensors_; }

  /// Null if there is none of this name.
  const TensorInfo* find(const std::string& name) const;

  Bytes read(const std::string& name) const;

 private:
  std::string read_header() const;
  void parse_header(const std::string& header);
  void verify_checksum(const std::string& header) const;

  struct Place {
    size_t index;
    int64_t offset;
  };

  File file_;
  Metadata metadata_;
  std::vector<TensorInfo> tensors_;
  std::map<std::string, Place> places_;
};

bool starts_like_safetensors(const File& file);

struct TensorData {
  TensorInfo info;
  ByteView bytes;
};

/// Writes the file whole or not at all, with a checksum. "-" is stdout.
void write_safetensors(const Path& path, std::vector<TensorData> tensors, const Metadata& metadata);

}  // namespace convoy
