// HDF5 files, through the library's C interface.

#include <fmt/format.h>
#include <hdf5.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "base/text.h"
#include "ingest/array/array_bundle.h"
#include "ingest/array/child_source.h"
#include "ingest/array/hdf5_types.h"

namespace convoy {
namespace {

constexpr int64_t kUsualHdf5SlabBytes = int64_t{4} << 20;
constexpr int64_t kMostHdf5SlabBytes = int64_t{64} << 20;
constexpr int64_t kMaxHdf5ChunkBytes = int64_t{128} << 20;

struct Hdf5Chunks {
  int64_t rows = 1;
  int64_t bytes = 0;  ///< 0 unless they pass through filters, and so are read whole
};

/// Throws Error if the values are stored in a way that cannot or should not be read.
Hdf5Chunks check_hdf5_storage(hid_t dataset) {
  const Hdf5Id creation(H5Dget_create_plist(dataset));
  if (H5Pget_layout(*creation) == H5D_VIRTUAL || H5Pget_external_count(*creation) > 0) {
    throw Error("its values are in other files, which convoy does not follow", "give those files as the inputs");
  }
  if (H5Pget_layout(*creation) != H5D_CHUNKED) return {};
  const int filters = hdf5_checked(H5Pget_nfilters(*creation));
  for (int i = 0; i < filters; ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        hdf5_checked(H5Pget_filter2(*creation, i, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr));
    if (H5Zfilter_avail(filter) > 0) continue;
    throw Error(
        fmt::format("it needs the filter {} ({}), which this HDF5 library lacks", in_quotes(name.data()), filter),
        "save it with compression=\"gzip\", or set HDF5_PLUGIN_PATH to a folder that has the filter");
  }
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = hdf5_checked(H5Pget_chunk(*creation, H5S_MAX_RANK, sizes.data()));
  Shape chunk(sizes.begin(), sizes.begin() + rank);
  chunk.push_back(static_cast<int64_t>(H5Tget_size(*Hdf5Id(H5Dget_type(dataset)))));
  const int64_t bytes = filters > 0 ? element_count(chunk) : 0;
  if (bytes > kMaxHdf5ChunkBytes) {
    throw Error(fmt::format("its compressed chunks hold {} each, and the limit is 128 MiB", bytes_text(bytes)),
                "give it smaller chunks, with h5repack or with chunks=True in h5py");
  }
  return {std::max<int64_t>(1, chunk[0]), bytes};
}

/// Reads a data set in slabs of whole rows.
class Hdf5Source final : public ByteSource {
 public:
  Hdf5Source(Hdf5Id dataset, int64_t chunk_rows, std::string place)
      : dataset_(std::move(dataset)), type_(describe_hdf5_dataset(*dataset_, header_)), place_(std::move(place)) {
    const int64_t elements = element_count(header_.shape);
    if (elements == 0) return;
    rows_ = header_.shape.empty() ? 1 : header_.shape[0];
    row_elements_ = elements / rows_;
    // Whole chunks where they fit, so that each is decompressed once.
    const int64_t row_bytes = element_count({row_elements_, header_.element_bytes()});
    const int64_t usual = round_up(ceil_div(kUsualHdf5SlabBytes, row_bytes), chunk_rows);
    slab_rows_ = std::clamp<int64_t>(kMostHdf5SlabBytes / row_bytes, 1, usual);
  }

  size_t read_some(std::span<std::byte> buffer) override {
    try {
      if (used_ == slab_.size() && next_row_ < rows_) load_slab();
    } catch (const Error& error) {
      throw error.at(fmt::format("{}, from row {}", place_, count_text(next_row_ + 1)));
    }
    const size_t count = std::min(buffer.size(), slab_.size() - used_);
    std::copy_n(slab_.begin() + static_cast<ptrdiff_t>(used_), count, buffer.begin());
    used_ += count;
    return count;
  }

 private:
  void load_slab() {
    const int64_t rows = std::min(slab_rows_, rows_ - next_row_);
    const Hdf5Id from(H5Dget_space(*dataset_));
    std::vector<hsize_t> sizes(header_.shape.begin(), header_.shape.end());
    if (!sizes.empty()) {
      std::vector<hsize_t> start(sizes.size());
      start[0] = next_row_;
      sizes[0] = rows;
      hdf5_checked(H5Sselect_hyperslab(*from, H5S_SELECT_SET, start.data(), nullptr, sizes.data(), nullptr));
    }
    const Hdf5Id to(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
    slab_.assign(rows * row_elements_ * header_.element_bytes(), std::byte{0});
    if (H5Tis_variable_str(*type_) > 0) {
      read_strings(*from, *to, rows * row_elements_);
    } else {
      hdf5_checked(H5Dread(*dataset_, *type_, *to, *from, H5P_DEFAULT, slab_.data()));
    }
    next_row_ += rows;
    used_ = 0;
  }

  void read_strings(hid_t from, hid_t to, int64_t count) {
    std::vector<char*> strings(count);
    hdf5_checked(H5Dread(*dataset_, *type_, to, from, H5P_DEFAULT, strings.data()));
    bool fits = true;
    for (int64_t i = 0; i < count; ++i) {
      const std::string_view text = strings[i] != nullptr ? strings[i] : "";
      fits &= std::ssize(text) <= kMaxHdf5StringBytes;
      if (fits) std::memcpy(&slab_[i * kMaxHdf5StringBytes], text.data(), text.size());
      H5free_memory(strings[i]);
    }
    if (fits) return;
    throw Error(fmt::format("a string is over the limit of {}", count_text(kMaxHdf5StringBytes, "byte")), "shorten it");
  }

  ArrayHeader header_;
  Hdf5Id dataset_;
  Hdf5Id type_;
  std::string place_;
  int64_t rows_ = 0;
  int64_t row_elements_ = 0;
  int64_t slab_rows_ = 1;
  int64_t next_row_ = 0;
  Bytes slab_;
  size_t used_ = 0;
};

Hdf5Id open_hdf5_file(const File& file) {
  H5dont_atexit();  // its clean-up prints to stderr after a damaged file
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  // A temporary file has no path but this one, which the default driver would try to resolve.
  const Hdf5Id access(H5Pcreate(H5P_FILE_ACCESS));
  hdf5_checked(H5Pset_fapl_stdio(*access));
  return Hdf5Id(H5Fopen(fmt::format("/proc/self/fd/{}", file.descriptor()).c_str(), H5F_ACC_RDONLY, *access));
}

/// With which no link into another file is followed, even behind a soft link.
Hdf5Id hdf5_access_within_file() {
  Hdf5Id access(H5Pcreate(H5P_DATASET_ACCESS));
  const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, hid_t, void*) { return -1; };
  hdf5_checked(H5Pset_elink_cb(*access, refuse, nullptr));
  return access;
}

class Hdf5Bundle final : public ArrayBundle {
 public:
  Hdf5Bundle(File whole, Hdf5Id root) : ArrayBundle(std::move(whole)), root_(std::move(root)) {}

  void list(const std::vector<std::string>& links) {
    const Hdf5Id access = hdf5_access_within_file();
    for (const std::string& link : links) {
      BundledArray array{.name = link};
      try {
        H5L_info_t info{};
        hdf5_checked(H5Lget_info(*root_, link.c_str(), &info, *access));
        const hid_t opened = H5Oopen(*root_, link.c_str(), *access);
        if (opened < 0 && info.type != H5L_TYPE_HARD) {
          throw Error("it is a link to another file or to nothing, which convoy does not follow",
                      "give the file that holds the values as the input");
        }
        const Hdf5Id object(opened);
        if (H5Iget_type(*object) != H5I_DATASET) continue;
        // First, because asking the shape of a virtual data set may open its files.
        if (H5Pget_layout(*Hdf5Id(H5Dget_create_plist(*object))) == H5D_VIRTUAL) check_hdf5_storage(*object);
        describe_hdf5_dataset(*object, array.header);
      } catch (const Error& error) {
        array.problem = error.at(place_of(link));
      }
      add(std::move(array));
    }
  }

 private:
  InputStream open_values(const BundledArray& array) const override {
    const std::string place = place_of(array.name);
    try {
      const Hdf5Id access = hdf5_access_within_file();
      const Hdf5Chunks chunks = check_hdf5_storage(*Hdf5Id(H5Dopen2(*root_, array.name.c_str(), *access)));
      // A chunk that is larger than a slab is kept for the next.
      if (chunks.bytes > kMostHdf5SlabBytes) hdf5_checked(H5Pset_chunk_cache(*access, 1, chunks.bytes, 1));
      Hdf5Id dataset(H5Dopen2(*root_, array.name.c_str(), *access));
      const bool has_heap = H5Tis_variable_str(*Hdf5Id(H5Dget_type(*dataset))) > 0;
      const auto source = [&]() -> std::unique_ptr<ByteSource> {
        return std::make_unique<Hdf5Source>(std::move(dataset), chunks.rows, place);
      };
      if (!has_heap) return {source(), place};
      // The library trusts the heap that holds such strings, and crashes or loops if it is damaged.
      void* stream = nullptr;
      hdf5_checked(H5Fget_vfd_handle(*root_, H5P_DEFAULT, &stream));
      const Error lost(fmt::format("{} is damaged: HDF5 cannot read its strings", place), "copy or save it again");
      return {read_in_child(source, fileno(*static_cast<FILE**>(stream)), lost), place};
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
  // A trial comes first, because the library may crash on a damaged description of an array.
  const auto trial = [&]() -> std::unique_ptr<ByteSource> {
    list_hdf5_file(File(dup(file.descriptor()), file.name()));
    return nullptr;
  };
  const Error lost(fmt::format("{} is damaged: HDF5 cannot list its arrays", file.name()), "copy or save it again");
  InputStream(read_in_child(trial, file.descriptor(), lost), file.name()).peek(1);
  return list_hdf5_file(std::move(file));
}

}  // namespace convoy
