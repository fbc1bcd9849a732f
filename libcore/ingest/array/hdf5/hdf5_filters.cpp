#include "ingest/array/hdf5/hdf5_filters.h"

#include <fmt/format.h>
#include <hdf5.h>
#include <zstd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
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

}  // namespace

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

}  // namespace convoy
