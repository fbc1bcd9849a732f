#include "ingest/array/hdf5/hdf5_values.h"

#include <fmt/format.h>
#include <hdf5.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>

#include "base/text.h"
#include "ingest/array/fortran_order.h"
#include "ingest/array/hdf5/child_source.h"
#include "ingest/array/hdf5/hdf5_types.h"
#include "ingest/array/hdf5/lzf.h"

namespace convoy {
namespace {

/// A known filter plug-in, under the number that the HDF Group has registered for it.
struct Hdf5Plugin {
  H5Z_filter_t filter;
  const char* name;
  const char* package;  ///< Debian's, if it has one
};

constexpr std::array<Hdf5Plugin, 6> kHdf5Plugins{{{307, "bzip2", "hdf5-filter-plugin"},

                                                  {32001, "Blosc", "hdf5-filter-plugin-blosc-serial"},
                                                  {32004, "LZ4", "hdf5-filter-plugin"},
                                                  {32008, "Bitshuffle", nullptr},
                                                  {32013, "ZFP", "hdf5-filter-plugin-zfp-serial"},
                                                  {32026, "Blosc2", nullptr}}};

Error missing_hdf5_filter(H5Z_filter_t filter, const char* stored_name) {
  const auto* known = std::ranges::find(kHdf5Plugins, filter, &Hdf5Plugin::filter);
  const bool is_known = known != kHdf5Plugins.end();
  return Error(
      fmt::format("it needs the filter {} ({}), for which HDF5 finds no plug-in",
                  is_known ? known->name : in_quotes(stored_name), filter),
      is_known && known->package != nullptr
          ? fmt::format("install Debian's package {}, or set HDF5_PLUGIN_PATH to a folder that has "
                        "the plug-in; or save the array with compression=\"gzip\"",
                        known->package)
          : "install Python's package hdf5plugin, and set HDF5_PLUGIN_PATH to its folder `plugins`; or save the "
            "array with compression=\"gzip\"");
}

/// Each HDF5 chunk is one Zstandard frame.
std::optional<Bytes> unpack_zstandard(ByteView packed, size_t most_bytes) {
  const size_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > most_bytes) return std::nullopt;
  Bytes plain(size);
  if (ZSTD_decompress(plain.data(), size, packed.data(), packed.size()) != size) return std::nullopt;
  return plain;
}

/// A filter that can only read. It returns the size of the plain chunk, or 0 for a failure.
template <auto Unpack>
size_t unpack_hdf5_chunk(unsigned flags, size_t /*settings*/, const unsigned* /*setting*/, size_t size,
                         size_t* capacity, void** chunk) noexcept {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  const std::optional<Bytes> plain = Unpack({static_cast<const std::byte*>(*chunk), size}, 2 * kMaxHdf5ChunkBytes);
  void* copy = plain ? H5allocate_memory(plain->size(), false) : nullptr;
  if (copy == nullptr) return 0;
  std::ranges::copy(*plain, static_cast<std::byte*>(copy));
  H5free_memory(std::exchange(*chunk, copy));
  return *capacity = plain->size();
}

/// Debian 12 has no plug-in for Zstandard, and its plug-in for LZF does not load, for want of a link to liblzf.
constexpr std::array<H5Z_class2_t, 2> kOwnHdf5Filters{
    {{H5Z_CLASS_T_VERS, 32000, 0, 1, "LZF", nullptr, nullptr, unpack_hdf5_chunk<unpack_lzf>},
     {H5Z_CLASS_T_VERS, 32015, 0, 1, "Zstandard", nullptr, nullptr, unpack_hdf5_chunk<unpack_zstandard>}}};

/// Loads each filter that a data set's creation property list names, or throws an Error that says where to get it.
/// Returns whether any filter comes from outside the HDF5 library.
bool load_hdf5_filters(hid_t creation) {
  for (const H5Z_class2_t& own : kOwnHdf5Filters) hdf5_checked(H5Zregister(&own));
  bool has_plugin = false;
  for (int i = 0; i < hdf5_checked(H5Pget_nfilters(creation)); ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        hdf5_checked(H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr));
    if (H5Zfilter_avail(filter) <= 0) throw missing_hdf5_filter(filter, name.data());
    has_plugin |= filter >= H5Z_FILTER_RESERVED;
  }
  return has_plugin;
}

constexpr int64_t kUsualHdf5SlabBytes = int64_t{4} << 20;
constexpr int64_t kMostHdf5SlabBytes = int64_t{64} << 20;
constexpr int kHdf5SecondsForPlugins = 60;  // bzip2 is slow, and a slab may span many chunks

struct Hdf5Chunks {
  Shape sizes;        ///< empty if the data set has no chunks
  int64_t bytes = 0;  ///< of one chunk; 0 unless chunks pass through filters, and so are read whole
  bool has_plugin = false;
};

Hdf5Chunks check_hdf5_storage(hid_t dataset) {
  check_hdf5_values_are_inside(dataset);
  const Hdf5Id creation(H5Dget_create_plist(dataset));
  if (H5Pget_layout(*creation) != H5D_CHUNKED) return {};
  const bool has_plugin = load_hdf5_filters(*creation);
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = hdf5_checked(H5Pget_chunk(*creation, H5S_MAX_RANK, sizes.data()));
  Shape chunk(sizes.begin(), sizes.begin() + rank);
  chunk.push_back(static_cast<int64_t>(H5Tget_size(*Hdf5Id(H5Dget_type(dataset)))));
  const int64_t bytes = H5Pget_nfilters(*creation) > 0 ? element_count(chunk) : 0;
  if (bytes > kMaxHdf5ChunkBytes) {
    throw Error(fmt::format("its compressed chunks hold {} each, and the limit is 128 MiB", bytes_text(bytes)),
                "give it smaller chunks, with h5repack or with chunks=True in h5py");
  }
  return {chunk, bytes, has_plugin};
}

/// Reads a data set in slabs of whole rows. If a row of the first axis is too large, as a volume may be, the rows are
/// those of a later axis.
class Hdf5Source final : public PieceSource {
 public:
  Hdf5Source(Hdf5Id dataset, const Shape& chunk, bool transposes_planes, std::string place)
      : dataset_(std::move(dataset)),
        memory_(describe_hdf5_dataset(*dataset_, header_)),
        transposes_planes_(transposes_planes),
        place_(std::move(place)) {
    const int64_t elements = element_count(header_.shape);
    if (elements == 0) return;
    rows_ = header_.shape.empty() ? 1 : header_.shape[0];
    row_elements_ = elements / rows_;
    while (row_elements_ > kMostHdf5SlabBytes / header_.element_bytes() &&
           axis_ + (transposes_planes ? 3 : 1) < header_.shape.size()) {
      rows_ *= header_.shape[++axis_];
      row_elements_ = elements / rows_;
    }
    const int64_t chunk_rows = chunk.empty() ? 1 : std::max<int64_t>(1, chunk[axis_]);
    // Whole chunks where they fit, so that each is decompressed once.
    const int64_t row_bytes = element_count({row_elements_, header_.element_bytes()});
    const int64_t usual = round_up(ceil_div(kUsualHdf5SlabBytes, row_bytes), chunk_rows);
    slab_rows_ = std::clamp<int64_t>(kMostHdf5SlabBytes / row_bytes, 1, usual);
  }

  bool has_strings() const { return !memory_.strings.empty(); }

 private:
  ByteView next_piece() override {
    if (next_row_ == rows_) return {};
    try {
      load_slab();
    } catch (const Error& error) {
      const int64_t row = header_.shape.empty() ? 0 : next_row_ / (rows_ / header_.shape[0]);
      throw error.at(fmt::format("{}, from row {}", place_, count_text(row + 1)));
    }
    return slab_;
  }

  void load_slab() {
    const int64_t length = header_.shape.empty() ? 1 : header_.shape[axis_];
    const int64_t rows = std::min(slab_rows_, length - next_row_ % length);
    const Hdf5Id from(H5Dget_space(*dataset_));
    std::vector<hsize_t> sizes(header_.shape.begin(), header_.shape.end());
    if (!sizes.empty()) {
      std::vector<hsize_t> start(sizes.size());
      int64_t rest = next_row_;
      for (size_t axis = axis_ + 1; axis-- > 0; rest /= header_.shape[axis]) {
        start[axis] = rest % header_.shape[axis];
        sizes[axis] = axis == axis_ ? rows : 1;
      }
      hdf5_checked(H5Sselect_hyperslab(*from, H5S_SELECT_SET, start.data(), nullptr, sizes.data(), nullptr));
    }
    const Hdf5Id to(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
    slab_.assign(rows * row_elements_ * header_.element_bytes(), std::byte{0});
    hdf5_checked(H5Dread(*dataset_, *memory_.type, *to, *from, H5P_DEFAULT, slab_.data()));
    if (has_strings()) put_strings_in_place(rows * row_elements_);
    if (transposes_planes_) transpose_planes();
    next_row_ += rows;
  }

  /// Replaces pointers with their strings. It works from the last element, since a string takes more room than a
  /// pointer.
  void put_strings_in_place(int64_t elements) {
    const auto pointers_apart = static_cast<int64_t>(H5Tget_size(*memory_.type));
    for (int64_t element = elements; element-- > 0;) {
      for (const int64_t offset : memory_.strings) {
        const std::unique_ptr<char, herr_t (*)(void*)> owner(load<char*>(&slab_[element * pointers_apart + offset]),
                                                             H5free_memory);
        const std::string_view text = owner ? owner.get() : "";
        if (std::ssize(text) > kMaxHdf5StringBytes)
          throw Error(fmt::format("a string is over the limit of {}", count_text(kMaxHdf5StringBytes, "byte")),
                      "shorten it");
        const auto slot = slab_.begin() + element * header_.element_bytes() + offset;
        std::fill(std::ranges::copy(bytes_of(text), slot).out, slot + kMaxHdf5StringBytes, std::byte{0});
      }
    }
  }

  void transpose_planes() {
    const int64_t width = header_.element_bytes();
    const int64_t columns = header_.shape.back();
    const int64_t rows = header_.shape[header_.shape.size() - 2];
    Bytes transposed(slab_.size());
    for (int64_t at = 0; at < std::ssize(slab_); at += rows * columns * width)
      transpose_elements(&slab_[at], columns * width, rows, columns, width, &transposed[at], rows * width);
    slab_ = std::move(transposed);
  }

  ArrayHeader header_;
  Hdf5Id dataset_;
  Hdf5MemoryType memory_;
  bool transposes_planes_;
  std::string place_;
  size_t axis_ = 0;   // the axis along which slabs are cut
  int64_t rows_ = 0;  // along that axis and those before it together
  int64_t row_elements_ = 0;
  int64_t slab_rows_ = 1;
  int64_t next_row_ = 0;
  Bytes slab_;
};

}  // namespace

void check_hdf5_values_are_inside(hid_t dataset) {
  const Hdf5Id creation(H5Dget_create_plist(dataset));
  if (H5Pget_layout(*creation) != H5D_VIRTUAL && H5Pget_external_count(*creation) <= 0) return;
  throw Error("its values are in other files, which convoy does not follow", "give those files as the inputs");
}

std::unique_ptr<ByteSource> open_hdf5_values(hid_t root, const std::string& path, bool transposes_planes,
                                             const std::string& place) {
  const Hdf5Chunks chunks = check_hdf5_storage(*open_hdf5_object(root, path));
  const Hdf5Id access = hdf5_access_within_file();
  // A chunk that is larger than a slab is kept for the next.
  if (chunks.bytes > kMostHdf5SlabBytes) hdf5_checked(H5Pset_chunk_cache(*access, 1, chunks.bytes, 1));
  auto source = std::make_unique<Hdf5Source>(Hdf5Id(H5Dopen2(root, path.c_str(), *access)), chunks.sizes,
                                             transposes_planes, place);
  if (!source->has_strings() && !chunks.has_plugin) return source;

  // The library trusts the heap that holds strings of variable length, and plug-ins trust their chunks. Either may
  // crash or loop on damage.
  void* stream = nullptr;
  hdf5_checked(H5Fget_vfd_handle(root, H5P_DEFAULT, &stream));
  const Error lost(
      fmt::format("{} is damaged: HDF5 cannot read its {}", place, chunks.has_plugin ? "chunks" : "strings"),
      "copy or save it again");
  return read_in_child([&]() -> std::unique_ptr<ByteSource> { return std::move(source); },
                       fileno(*static_cast<FILE**>(stream)), lost,
                       chunks.has_plugin ? kHdf5SecondsForPlugins : kChildSecondsPerRead);
}

}  // namespace convoy
