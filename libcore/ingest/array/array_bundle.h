#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "ingest/array/array_reader.h"

namespace convoy {

constexpr int64_t kMaxBundleEntries = 100'000;

struct BundledArray {
  std::string name;  ///< with slashes between groups, and none before
  ArrayHeader header;
  std::optional<Error> problem;  ///< why it cannot be read, in which case the header says nothing
};

/// A file of named arrays.
class ArrayBundle {
 public:
  ArrayBundle(const ArrayBundle&) = delete;
  ArrayBundle& operator=(const ArrayBundle&) = delete;
  virtual ~ArrayBundle() = default;

  const std::string& name() const { return file_.name(); }
  const std::vector<BundledArray>& arrays() const { return arrays_; }

  /// Null if there is none of that name.
  const BundledArray* find(std::string_view array_name) const;

  /// "x [100, 4], y [100]"
  std::string listing() const;

  /// Several may be read in step, and none may outlive the bundle. Throws Error if the array is absent or unreadable.
  ArrayReader open(const std::string& array_name, const Path& scratch) const;

 protected:
  explicit ArrayBundle(File file) : file_(std::move(file)) {}

  const File& file() const { return file_; }

  /// How messages name an array.
  std::string place_of(const std::string& array_name) const;

  /// Throws Error past kMaxBundleEntries.
  void add(BundledArray array);

 private:
  /// The bytes that the array's header describes.
  virtual InputStream open_values(const BundledArray& array) const = 0;

  File file_;
  std::vector<BundledArray> arrays_;
};

/// `file` can be read at offsets.
std::unique_ptr<ArrayBundle> open_npz(File file);
std::unique_ptr<ArrayBundle> open_hdf5(File file);

}  // namespace convoy
