#include "data/format/listed_array.h"

#include <algorithm>
#include <array>

namespace convoy {
namespace {

constexpr int64_t kScannedBytes = 256;
constexpr std::array<std::byte, kScannedBytes> kZeroBytes{};

bool are_zeros(const std::byte* bytes, int64_t count) { return std::memcmp(bytes, kZeroBytes.data(), count) == 0; }

}  // namespace

bool ArrayStorage::is_valid_list(ByteView input) const {
  const ListedArray list{input, dtype};
  int64_t last = -1;
  for (int64_t entry = 0, count = list.size(); entry < count; last = list.place(entry++)) {
    if (list.place(entry) <= last) return false;
  }
  return std::ssize(input) % (4 + size_of(dtype)) == 0 && last < values;
}

ByteView ArrayStorage::expand(ByteView input, Bytes& spare) const {
  const ListedArray list{input, dtype};
  const int64_t width = size_of(dtype);
  const std::byte* listed = list.values();
  spare.assign(values * width, std::byte{0});
  for (int64_t entry = 0, count = list.size(); entry < count; ++entry)
    std::copy_n(listed + entry * width, width, &spare[list.place(entry) * width]);
  return spare;
}

bool list_if_sparse(ByteView whole, DType dtype, Bytes& list) {
  const int64_t width = size_of(dtype);
  const int64_t most = std::ssize(whole) / 4 / (4 + width);
  list.clear();
  for (int64_t first = 0; first < std::ssize(whole); first += kScannedBytes) {
    const int64_t end = std::min(first + kScannedBytes, std::ssize(whole));
    if (are_zeros(&whole[first], end - first)) continue;
    for (int64_t at = first; at < end; at += width) {
      if (!are_zeros(&whole[at], width)) append_value(list, static_cast<uint32_t>(at / width));
    }
    if (std::ssize(list) > 4 * most) return false;
  }
  for (int64_t entry = 0, count = std::ssize(list) / 4; entry < count; ++entry)
    append(list, whole.subspan(width * load<uint32_t>(&list[4 * entry]), width));
  return true;
}

}  // namespace convoy
