#include "data/image/image.h"

#include <fmt/format.h>

#include <condition_variable>
#include <mutex>

#include "base/text.h"

namespace convoy {
namespace {

constexpr int64_t kDecodingBytes = int64_t{192} << 20;

struct DecodingBudget {
  std::mutex mutex;
  std::condition_variable changed;
  int64_t taken = 0;
  int64_t tickets = 0;  // threads are served in order, so that a large image is not passed over for ever
  int64_t served = 0;
};

DecodingBudget& decoding_budget() {
  static DecodingBudget budget;
  return budget;
}

}  // namespace

void check_image_size(ImageSize size) {
  if (size.height <= 0 || size.width <= 0) throw Error("the image has no pixels", "replace the file or remove it");
  if (size.height > kMaxImageSide || size.width > kMaxImageSide || size.pixels() > kMaxImagePixels) {
    throw Error(fmt::format("the image is {} pixels wide and {} high, and the limit is {} pixels, with {} on a side",
                            count_text(size.width), count_text(size.height), count_text(kMaxImagePixels),
                            count_text(kMaxImageSide)),
                "scale it down or cut it into tiles");
  }
}

Error damaged_image(std::string_view format, std::string_view reason) {
  return Error(fmt::format("the {} image is damaged or cut short: {}", format, printable(reason)),
               "replace the file or remove it");
}

Orientation exif_orientation(ByteView exif) {
  constexpr uint64_t kOrientationTag = 0x0112;
  constexpr uint64_t kLongType = 4;
  if (text_of(exif).starts_with(std::string_view("Exif\0\0", 6))) exif = exif.subspan(6);
  const bool is_big_endian = text_of(exif).starts_with("MM");
  const auto number = [&](uint64_t at, uint64_t bytes) {
    uint64_t value = 0;
    for (uint64_t i = 0; i < bytes && at + bytes <= exif.size(); ++i)
      value = value << 8 | static_cast<uint8_t>(exif[at + (is_big_endian ? i : bytes - 1 - i)]);
    return value;
  };
  if (number(2, 2) != 42) return {};
  const uint64_t directory = number(4, 4);
  for (uint64_t i = 0; i < number(directory, 2); ++i) {
    const uint64_t entry = directory + 2 + 12 * i;
    if (number(entry, 2) == kOrientationTag)
      return {static_cast<int>(number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2))};
  }
  return {};
}

DecodingShare take_decoding_share(int64_t bytes) {
  auto share = std::make_unique<const int64_t>(bytes);
  DecodingBudget& budget = decoding_budget();
  std::unique_lock lock(budget.mutex);
  const int64_t ticket = budget.tickets++;
  budget.changed.wait(
      lock, [&] { return budget.served == ticket && (budget.taken == 0 || budget.taken + bytes <= kDecodingBytes); });
  ++budget.served;
  budget.taken += bytes;
  budget.changed.notify_all();
  return DecodingShare(share.release());
}

void ReturnDecodingShare::operator()(const int64_t* bytes) const {
  const std::unique_ptr<const int64_t> share(bytes);
  DecodingBudget& budget = decoding_budget();
  const std::scoped_lock lock(budget.mutex);
  budget.taken -= *share;
  budget.changed.notify_all();
}

void Image::allocate_to_decode(int64_t working_bytes) {
  if (reduction == 1) full_size = size;
  check_image_size(full_size);
  share = take_decoding_share(size.height * row_bytes() + working_bytes);
  allocate();
}

}  // namespace convoy
