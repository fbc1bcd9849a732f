#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "ingest/array/array_header.h"

namespace convoy {

/// Strings of variable length are padded to this size. A longer one is an error.
constexpr int64_t kMaxHdf5StringBytes = 1024;
constexpr int64_t kMaxHdf5ChunkBytes = int64_t{128} << 20;

/// An Error with the reason why the last call to HDF5 failed.
Error hdf5_failure();

template <typename Status>
Status hdf5_checked(Status status) {
  if (status < 0) throw hdf5_failure();
  return status;
}

/// Owns an hid_t of any kind. The constructor throws Error if the call that returned `id` failed.
class Hdf5Id {
 public:
  explicit Hdf5Id(int64_t id) : id_(hdf5_checked(id)) {}
  Hdf5Id(Hdf5Id&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  ~Hdf5Id();

  int64_t operator*() const { return id_; }

 private:
  int64_t id_;
};

/// An access property list that follows no link into another file, even behind a soft link.
Hdf5Id hdf5_access_within_file();

Hdf5Id open_hdf5_object(int64_t root, const std::string& path);

/// The type in memory that HDF5 is to convert an element to.
struct Hdf5MemoryType {
  Hdf5Id type;
  /// The offsets at which HDF5 puts pointers to strings of variable length. The ElementType describes the text itself
  /// at these offsets.
  std::vector<int64_t> strings;
};

/// Fills in `header`. Throws Error for a type that convoy does not read.
Hdf5MemoryType describe_hdf5_dataset(int64_t dataset, ArrayHeader& header);

}  // namespace convoy
