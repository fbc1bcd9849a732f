#pragma once

#include <cstdint>
#include <utility>

#include "base/error.h"
#include "ingest/array/array_header.h"

namespace convoy {

/// Strings of variable length are padded to this.
constexpr int64_t kMaxHdf5StringBytes = 1024;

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

/// Fills in `header`, and returns the type to read the values as. Throws Error for a type that convoy does not read.
Hdf5Id describe_hdf5_dataset(int64_t dataset, ArrayHeader& header);

}  // namespace convoy
