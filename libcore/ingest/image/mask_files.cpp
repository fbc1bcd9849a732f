#include "ingest/image/mask_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/io/console.h"
#include "base/text.h"
#include "ingest/image/decoders.h"
#include "ingest/image/image_sample.h"

namespace convoy {
namespace {

constexpr int32_t kGreyToColour = 0x010101;
/// NIfTI writers may store classes with a slope, which brings them back only nearly whole.
constexpr double kMostClassRounding = 0.01;

std::unique_ptr<Volume> decode_flat_mask(ByteView file) {
  Palette palette;
  const auto decode = [&] {
    if (stored_image_format(text_of(file)) == ImageFormat::Png) return decode_png_mask(file, palette);
    if (starts_like_bmp(text_of(file))) return decode_bmp_mask(file, palette);
    return decode_any_image(file, [](ImageSize size) { return size; });
  };
  const Image image = decode();
  const ImageSize size = image.upright_size();
  return make_flat_volume({.extent = {1, size.height, size.width},
                           .channels = image.channels,
                           .dtype = image.dtype(),
                           .has_colours = true,
                           .is_turned = turns_pixels(image.orientation) && !starts_like_bmp(text_of(file)),
                           .palette = std::move(palette)},
                          upright_values(image));
}

/// What the alpha channel of a slice says about its classes.
enum class MaskAlpha : uint8_t {
  Nothing,
  Hides,   // a transparent pixel is background, whatever colour it keeps
  IsMask,  // all that shows is black, so the mask is drawn in alpha alone
};

/// The rows of one slice of a mask, with a number for each pixel: its value, or kMaskColour plus its colour if that is
/// not a grey.
class MaskRows {
 public:
  MaskRows(const VolumeForm& form, ByteView slice, ImageSize size)
      : form_(form), slice_(slice), size_(size), values_(size.width * form.channels) {
    if (form.channels % 2 == 0) alpha_ = survey_alpha();
  }

  void read(int64_t y, std::vector<double>& row) {
    decode(y);
    row.resize(size_.width);
    for (int64_t x = 0; x < size_.width; ++x) row[x] = number_of(&values_[x * form_.channels]);
  }

 private:
  void decode(int64_t y) { decode_values(form_.dtype, &slice_[y * size_.width * form_.pixel_bytes()], values_); }

  MaskAlpha survey_alpha() {
    const int64_t colours = form_.channels - 1;
    decode(0);
    const std::vector<double> first(values_.begin(), values_.begin() + form_.channels);
    bool alpha_varies = false;
    bool colour_varies = false;
    bool shows_colour = false;
    for (int64_t y = 0; y < size_.height; ++y) {
      decode(y);
      for (auto pixel = values_.begin(); pixel != values_.end(); pixel += form_.channels) {
        alpha_varies |= pixel[colours] != first[colours];
        colour_varies |= !std::equal(pixel, pixel + colours, first.begin());
        shows_colour |= pixel[colours] > 0 && *std::max_element(pixel, pixel + colours) > 0;
      }
    }
    // Some writers leave an unused alpha at 0.
    if (!alpha_varies) return colour_varies ? MaskAlpha::Nothing : MaskAlpha::Hides;
    return shows_colour ? MaskAlpha::Hides : MaskAlpha::IsMask;
  }

  double number_of(const double* pixel) const {
    if (alpha_ == MaskAlpha::IsMask) return pixel[form_.channels - 1];
    if (alpha_ == MaskAlpha::Hides && pixel[form_.channels - 1] == 0) return 0;
    if (form_.channels >= 3 && (pixel[0] != pixel[1] || pixel[0] != pixel[2])) {
      const auto byte = [&](int channel) {
        return static_cast<int32_t>(pixel[channel]) >> (form_.dtype == DType::U16 ? 8 : 0);
      };
      return kMaskColour + (byte(0) << 16 | byte(1) << 8 | byte(2));
    }
    if (form_.has_colours) return pixel[0];
    const double whole = std::round(pixel[0]);
    return std::abs(pixel[0] - whole) <= kMostClassRounding ? whole : pixel[0];
  }

  const VolumeForm& form_;
  ByteView slice_;
  ImageSize size_;
  std::vector<double> values_;
  MaskAlpha alpha_ = MaskAlpha::Nothing;
};

/// The source of pixel `index` when `from` pixels are resized to `to`, as for Pillow's NEAREST.
int64_t nearest_pixel(int64_t index, int64_t from, int64_t to) { return (2 * index + 1) * from / (2 * to); }

}  // namespace

std::unique_ptr<Volume> open_mask(const Path& file) try {
  const ImageFile opened = ImageFile::open(file);
  std::unique_ptr<Volume> mask = open_volume(opened, PageMeaning::Slices);
  if (!mask) return decode_flat_mask(opened.read_whole());
  if (mask->form().channels > 1 && !mask->form().has_colours) {
    throw Error(fmt::format("it has {} channels, and a mask has one class for each pixel", mask->form().channels),
                "if each channel is a class, save their numpy.argmax");
  }
  return mask;
} catch (const std::bad_alloc&) {
  throw Error("the size that it claims needs more memory than this job may have",
              "if the file is sound, scale it down or ask for more memory");
}

bool has_coloured_pixels(Volume& mask) {
  const VolumeForm& form = mask.form();
  std::vector<double> row;
  for (int64_t slice = 0; slice < form.extent[0] && form.channels >= 3; ++slice) {
    MaskRows rows(form, mask.read_slice(slice), form.slice_size());
    for (int64_t y = 0; y < form.extent[1]; ++y) {
      rows.read(y, row);
      if (std::ranges::max(row) >= kMaskColour) return true;
    }
  }
  return false;
}

Bytes MaskFiles::store(Volume& mask, Orientation turn, ImageSize size, const Path& name) {
  const VolumeForm& form = mask.form();
  const ImageSize own = turn.turn(form.slice_size());
  std::vector<double> row;
  std::vector<double> resized(size.width);
  writer_.start({form.extent[0], size.height, size.width});
  for (int64_t slice = 0; slice < form.extent[0]; ++slice) {
    const ByteView stored = mask.read_slice(slice);
    const Bytes turned = turns_pixels(turn) ? turn_values(stored, form.slice_size(), turn) : Bytes();
    MaskRows rows(form, turned.empty() ? stored : turned, own);
    for (int64_t y = 0; y < size.height; ++y) {
      rows.read(nearest_pixel(y, own.height, size.height), row);
      to_classes(form, row);
      for (int64_t x = 0; x < size.width && own != size; ++x) resized[x] = row[nearest_pixel(x, own.width, size.width)];
      writer_.append(own == size ? row : resized);
    }
  }
  Bytes target = writer_.finish();
  if (!are_colours_) check_palette(form.palette, name);
  return target;
}

void MaskFiles::to_classes(const VolumeForm& form, std::vector<double>& row) const {
  const bool may_be_colour = are_colours_ && form.has_colours && (form.dtype == DType::U8 || form.channels >= 3);
  for (double& value : row) {
    if (!form.has_colours && value >= kMaskColour && value != writer_.ignored())
      throw Error(fmt::format("it holds {}, and the largest class is {}", value, kMaskColour - 1),
                  "number the classes from 0");
    if (!may_be_colour) continue;
    const auto number = static_cast<int32_t>(value);
    if (number < std::ssize(form.palette)) {
      value = colour_class(form.palette[number]);
    } else {
      const int32_t grey = form.dtype == DType::U16 ? number >> 8 : number;
      value = colour_class(number >= kMaskColour ? number - kMaskColour : grey * kGreyToColour);
    }
  }
}

/// --ignore-label names a grey by its level, and any other colour by the value of 0xRRGGBB.
double MaskFiles::colour_class(int32_t colour) const {
  const int64_t ignored = writer_.ignored().value_or(-1);
  const bool is_ignored = colour == (ignored <= UINT8_MAX ? ignored * kGreyToColour : ignored);
  return static_cast<double>(is_ignored ? ignored : kMaskColour + colour);
}

/// Programs that shrink PNG files give each file a palette of its own, so that an index no longer names one class.
void MaskFiles::check_palette(const Palette& palette, const Path& name) {
  for (const int32_t index : writer_.last_values()) {
    if (index >= std::ssize(palette) || !palette_clash_.empty()) return;
    const auto& [colour, first] = first_colours_.try_emplace(index, palette[index], name).first->second;
    if (colour != palette[index]) {
      palette_clash_ = fmt::format("the class {} is #{:06x} in {}, but #{:06x} in {}", index, colour, first.string(),
                                   palette[index], name.string());
    }
  }
}

Targets MaskFiles::finish() const {
  if (!palette_clash_.empty()) {
    warn(fmt::format("a palette's index is the class, and {}; if the colours are the classes, save the masks as RGB",
                     palette_clash_));
  }
  writer_.report();
  return writer_.targets();
}

}  // namespace convoy
