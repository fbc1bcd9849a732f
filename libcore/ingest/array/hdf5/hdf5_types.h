#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "ingest/array/array_header.h"

namespace convoy {

/// Strings of variable length are padded to this.
constexpr int64_t kMaxHdf5StringBytes = 1024;
constexpr int64_t kMaxHdf5ChunkBytes = int64_t{128} << 20;

/// Takes the reason from the library's last call.
Error hdf5_failure();

template <typename Status>
Status hdf5_checked(Status status) {
  if (status < 0) throw hdf5_failure();
  return status;
}

/// Owns an hid_t of any kind. Throws Error if it is that of a failed call.
class Hdf5Id {
 public:
  explicit Hdf5Id(int64_t id) : id_(hdf5_checked(id)) {}
  Hdf5Id(Hdf5Id&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  ~Hdf5Id();

  int64_t operator*() const { return id_; }

 private:
  int64_t id_;
};

/// An access list with which no link into another file is followed, even behind a soft link.
Hdf5Id hdf5_access_within_file();

Hdf5Id open_hdf5_object(int64_t root, const std::string& path);

/// How to have the library read an element.
struct Hdf5MemoryType {
  Hdf5Id type;
  /// The offsets at which it puts a pointer to a string of variable length. The ElementType has the text there.
  std::vector<int64_t> strings;
};

/// Fills in `header`. Throws Error for a type that convoy does not read.
Hdf5MemoryType describe_hdf5_dataset(int64_t dataset, ArrayHeader& header);

}  // namespace convoy
