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

/// A safetensors dtype that convoy does not compute with: a float of 8 bits or fewer, or a complex number.
struct RareType {
  std::string_view code;  ///< the dtype as the header spells it, such as "F8_E4M3"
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

/// A reader for any safetensors file. Opening checks the header against the file's size, and verifies the checksum if
/// convoy wrote the file.
class SafetensorsFile {
 public:
  /// "-" is stdin.
  explicit SafetensorsFile(const Path& path) : SafetensorsFile(File::open_seekable(path)) {}
  explicit SafetensorsFile(File file);

  /// Joins the tensors of all `parts` into one file called `name`. Throws Error if two parts share a tensor's name.
  SafetensorsFile(std::string name, std::vector<SafetensorsFile> parts);

  const std::string& name() const { return name_; }
  const Metadata& metadata() const { return metadata_; }

  /// The tensors, in the order in which their data is stored.
  const std::vector<TensorInfo>& tensors() const { return tensors_; }

  /// Returns null if no tensor has this name.
  const TensorInfo* find(const std::string& name) const;

  Bytes read(const std::string& name) const;

  /// Fills `bytes`, starting `offset` bytes into `tensor`, which must be a reference into tensors(). Thread-safe.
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
  std::vector<File> files_;  // just one, unless this was joined from parts
  Metadata metadata_;
  std::vector<TensorInfo> tensors_;
  std::vector<Place> places_;  // where the data of each of `tensors_` starts
  std::map<std::string, size_t> indices_;
};

bool starts_like_safetensors(const File& file);

struct TensorData {
  TensorInfo info;
  ByteView bytes;
};

/// Writes a safetensors file atomically, with a checksum. "-" is stdout.
void write_safetensors(const Path& path, std::vector<TensorData> tensors, const Metadata& metadata);

/// Writes tensors into `file`, which must not be a stream. The caller commits it. Messages call the file `name`.
void write_safetensors(OutputFile& file, const std::string& name, std::vector<TensorData> tensors,
                       const Metadata& metadata);

using ByteSink = FunctionRef<void(ByteView)>;

/// Tensors whose data need never be in memory at once.
struct TensorStream {
  std::vector<TensorInfo> tensors;  ///< in the order of is_stored_before()
  Metadata metadata;

  /// Passes all the tensors' data to the sink, in order, in pieces of any size. Every call must give the same bytes.
  std::function<void(ByteSink)> produce;
};

/// The order of tensors in a file: the widest element type first, so that every tensor is aligned without gaps.
inline bool is_stored_before(const TensorInfo& one, const TensorInfo& other) {
  return one.element_bits() > other.element_bits();
}

/// Writes `stream` atomically, with a checksum. For a pipe the data is produced twice, first for the checksum, so a
/// failure in the first pass writes nothing.
void write_safetensors(const Path& path, const TensorStream& stream);

/// As the above that takes an OutputFile. The data is produced once.
void write_safetensors(OutputFile& file, const std::string& name, const TensorStream& stream);

}  // namespace convoy
