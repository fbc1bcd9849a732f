#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "base/function_ref.h"
#include "base/io/file.h"
#include "base/shape.h"

namespace convoy {

class OutputFile;

using Metadata = std::map<std::string, std::string>;

/// A type of the format that convoy does not compute with: a float of 8 bits or fewer, or a complex number.
struct RareType {
  std::string_view code;  ///< in the header
  std::string_view name;
  int64_t bits;

  bool is_complex() const { return code == "C64"; }
};

struct TensorInfo {
  std::string name;
  DType dtype = DType::F32;
  Shape shape;
  const RareType* rare_type = nullptr;  ///< if set, `dtype` is U8 and stands for plain bytes

  std::string_view type_name() const { return rare_type != nullptr ? rare_type->name : dtype_name(dtype); }
  int64_t element_bits() const { return rare_type != nullptr ? rare_type->bits : 8 * size_of(dtype); }
  int64_t bytes() const { return element_count(shape) * element_bits() / 8; }
};

/// Any safetensors file. Opening checks the header against the file's size and, if convoy wrote it, its checksum.
class SafetensorsFile {
 public:
  /// "-" is stdin.
  explicit SafetensorsFile(const Path& path) : SafetensorsFile(File::open_seekable(path)) {}
  explicit SafetensorsFile(File file);

  /// The tensors of all `parts`, as one file of this name. Throws Error if two parts have a tensor of one name.
  SafetensorsFile(std::string name, std::vector<SafetensorsFile> parts);

  const std::string& name() const { return name_; }
  const Metadata& metadata() const { return metadata_; }

  /// In the order of their data.
  const std::vector<TensorInfo>& tensors() const { return tensors_; }

  /// Null if there is none of this name.
  const TensorInfo* find(const std::string& name) const;

  Bytes read(const std::string& name) const;

  /// Fills `bytes` from `offset` bytes into one of this file's own tensors(). Thread-safe.
  void read(const TensorInfo& tensor, int64_t offset, std::span<std::byte> bytes) const;

 private:
  std::string read_header(const File& file) const;
  void parse_header(const File& file, const std::string& header);
  void verify_checksum(const File& file, const std::string& header) const;

  struct Place {
    size_t file;
    int64_t start;
  };

  std::string name_;
  std::vector<File> files_;  // one, unless it was joined from parts
  Metadata metadata_;
  std::vector<TensorInfo> tensors_;
  std::vector<Place> places_;  // of the tensors
  std::map<std::string, size_t> indices_;
};

bool starts_like_safetensors(const File& file);

struct TensorData {
  TensorInfo info;
  ByteView bytes;
};

/// Writes the file whole or not at all, with a checksum. "-" is stdout.
void write_safetensors(const Path& path, std::vector<TensorData> tensors, const Metadata& metadata);

/// The same into a file that is not a stream, for the caller to commit. Messages call the file `name`.
void write_safetensors(OutputFile& file, const std::string& name, std::vector<TensorData> tensors,
                       const Metadata& metadata);

using ByteSink = FunctionRef<void(ByteView)>;

/// Tensors whose data need never be in memory at once.
struct TensorStream {
  std::vector<TensorInfo> tensors;  ///< in the order of is_stored_before()
  Metadata metadata;

  /// Hands the sink all the tensors' data, in order, in pieces of any size. It gives the same bytes at every call.
  std::function<void(ByteSink)> produce;
};

/// Widest first, so that every tensor is aligned without gaps.
inline bool is_stored_before(const TensorInfo& one, const TensorInfo& other) {
  return one.element_bits() > other.element_bits();
}

/// As above. For a pipe the data is produced twice, first for the checksum, so that a failure writes nothing.
void write_safetensors(const Path& path, const TensorStream& stream);

/// The stream as a file with no name in TMPDIR, and no checksum. Messages call it `name`.
SafetensorsFile temporary_safetensors(const TensorStream& stream, const std::string& name);

}  // namespace convoy
