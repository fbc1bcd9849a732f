// HDF5 files, through the library's C interface.

#include <fmt/format.h>
#include <hdf5.h>
#include <unistd.h>

#include <set>
#include <utility>

#include "base/text.h"
#include "ingest/array/array_bundle.h"
#include "ingest/array/hdf5/child_source.h"
#include "ingest/array/hdf5/hdf5_conventions.h"
#include "ingest/array/hdf5/hdf5_values.h"

namespace convoy {
namespace {

Hdf5Id open_hdf5_file(const File& file) {
  H5dont_atexit();  // its clean-up prints to stderr after a damaged file
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  // A temporary file has no path but this one, which the default driver would try to resolve.
  const Hdf5Id access(H5Pcreate(H5P_FILE_ACCESS));
  hdf5_checked(H5Pset_fapl_stdio(*access));
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
  hdf5_checked(H5Pset_file_locking(*access, false, true));  // many clusters' file systems refuse locks
#endif
  return Hdf5Id(H5Fopen(fmt::format("/proc/self/fd/{}", file.descriptor()).c_str(), H5F_ACC_RDONLY, *access));
}

/// Lists the arrays of a file, following the conventions of the program that wrote it.
class Hdf5Listing {
 public:
  /// `links` has each group before its members.
  Hdf5Listing(hid_t root, const std::vector<std::string>& links) : root_(root) {
    for (const std::string& link : links) {
      const size_t slash = link.rfind('/');
      const bool is_internal = slash != std::string::npos && internal_groups_.contains(link.substr(0, slash));
      BundledArray array{.name = link};
      try {
        const Hdf5Id object = open(link);
        if (H5Iget_type(*object) == H5I_GROUP) take_group(*object, link, is_internal);
        if (H5Iget_type(*object) != H5I_DATASET) continue;
        describe(*object, array);
      } catch (const Error& error) {
        array.problem = error;
      }
      if (is_internal) array.purpose = ArrayPurpose::Internal;
      arrays.push_back(std::move(array));
    }
    for (BundledArray& array : arrays) {
      if (array.purpose == ArrayPurpose::Data && coordinates_.contains(array.name))
        array.purpose = ArrayPurpose::Coordinate;
    }
  }

  std::vector<BundledArray> arrays;  ///< their problems name no file or array
  std::vector<std::string> pandas_groups;

 private:
  Hdf5Id open(const std::string& link) const {
    H5L_info_t info{};
    hdf5_checked(H5Lget_info(root_, link.c_str(), &info, *access_));
    const hid_t opened = H5Oopen(root_, link.c_str(), *access_);
    if (opened >= 0 || info.type == H5L_TYPE_HARD) return Hdf5Id(opened);
    throw Error("it is a link to another file or to nothing, which convoy does not follow",
                "give the file that holds the values as the input");
  }

  void take_group(hid_t group, const std::string& link, bool is_internal) {
    const Hdf5Attributes attributes(group);
    const bool is_pandas = attributes.has("pandas_type");
    const bool is_sparse = attributes.has("MATLAB_sparse");
    const bool is_matlabs_own = link == "#refs#" || link == "#subsystem#";
    if (is_internal || is_pandas || is_sparse || is_matlabs_own || attributes.text("CLASS") == "TINDEX")
      internal_groups_.insert(link);
    if (is_pandas && !is_internal) pandas_groups.push_back(link);
    if (is_sparse) throw Error("it is a sparse MATLAB matrix", "save full(X), or save it with scipy.sparse.save_npz");
  }

  void describe(hid_t dataset, BundledArray& array) {
    // First, because asking the shape of a virtual data set may open its files.
    check_hdf5_values_are_inside(dataset);
    check_matlab_class(dataset);
    describe_hdf5_dataset(dataset, array.header);
    apply_netcdf_conventions(dataset, array);
    apply_matlab_conventions(dataset, array);
    for (std::string& path : netcdf_coordinates(dataset, array.name)) coordinates_.insert(std::move(path));
  }

  hid_t root_;
  Hdf5Id access_ = hdf5_access_within_file();
  std::set<std::string> internal_groups_;
  std::set<std::string> coordinates_;
};

class Hdf5Bundle final : public ArrayBundle {
 public:
  Hdf5Bundle(File whole, Hdf5Id root) : ArrayBundle(std::move(whole)), root_(std::move(root)) {}

  void list(const std::vector<std::string>& links) {
    Hdf5Listing listing(*root_, links);
    for (BundledArray& array : listing.arrays) {
      if (array.problem) array.problem = array.problem->at(place_of(array.name));
      add(std::move(array));
    }
    for (const std::string& group : listing.pandas_groups) {
      try {
        add(describe_pandas_table(*root_, group, *this));
      } catch (const Error& error) {
        add({.name = group, .problem = error.at(place_of(group))});
      }
    }
  }

 private:
  InputStream open_values(const BundledArray& array, const ArrayHeader& header) const override {
    const std::string place = place_of(array.name);
    const bool has_matlab_images = array.turned && !header.fortran_order && header.shape.size() > 2;
    try {
      return {open_hdf5_values(*root_, array.name, has_matlab_images, place), place};
    } catch (const Error& error) {
      throw error.at(place);
    }
  }

  Hdf5Id root_;
};

std::vector<std::string> hdf5_links(hid_t root) {
  std::vector<std::string> links;
  const auto collect = [](hid_t, const char* name, const H5L_info_t*, void* data) noexcept -> herr_t {
    auto& found = *static_cast<std::vector<std::string>*>(data);
    found.emplace_back(name);
    return std::ssize(found) > kMaxBundleEntries ? 1 : 0;
  };
  if (hdf5_checked(H5Lvisit(root, H5_INDEX_NAME, H5_ITER_INC, collect, &links)) > 0) {
    throw Error(fmt::format("it has over {} groups and arrays, which is the limit", count_text(kMaxBundleEntries)),
                "stack the samples into one array");
  }
  return links;
}

std::unique_ptr<ArrayBundle> list_hdf5_file(File file) {
  const std::string name = file.name();
  try {
    Hdf5Id root = open_hdf5_file(file);
    const std::vector<std::string> links = hdf5_links(*root);
    auto bundle = std::make_unique<Hdf5Bundle>(std::move(file), std::move(root));
    bundle->list(links);
    return bundle;
  } catch (const Error& error) {
    throw error.at(name);
  }
}

}  // namespace

std::unique_ptr<ArrayBundle> open_hdf5(File file) {
  // List the file in a child process first, because the library may crash on damaged metadata.
  const auto trial = [&]() -> std::unique_ptr<ByteSource> {
    list_hdf5_file(File(dup(file.descriptor()), file.name()));
    return nullptr;
  };
  const Error lost(fmt::format("{} is damaged: HDF5 cannot list its arrays", file.name()), "copy or save it again");
  InputStream(read_in_child(trial, file.descriptor(), lost), file.name()).peek(1);
  return list_hdf5_file(std::move(file));
}

}  // namespace convoy
