#include <fmt/format.h>

#include "base/text.h"
#include "ingest/image/image_sample.h"
#include "ingest/image/tiff_pages.h"
#include "ingest/volume/page_axes.h"
#include "ingest/volume/volume.h"

namespace convoy {
namespace {

constexpr int64_t kMostStackPages = int64_t{1} << 19;

std::string tiff_description(const TiffFile& file) { return file.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, ""); }

Palette tiff_palette(const TiffFile& file, const TiffPage& page) {
  std::array<const uint16_t*, 3> maps{};
  if (page.photometric != PHOTOMETRIC_PALETTE || page.bits > 8 ||
      TIFFGetField(file.get(), TIFFTAG_COLORMAP, maps.data(), &maps[1], &maps[2]) == 0)
    return {};
  Palette palette(size_t{1} << page.bits);
  for (size_t i = 0; i < palette.size(); ++i)
    palette[i] = (maps[0][i] >> 8) << 16 | (maps[1][i] >> 8) << 8 | maps[2][i] >> 8;
  return palette;
}

class TiffStack final : public Volume {
 public:
  explicit TiffStack(const ImageFile& file)
      : tiff_(file.size(),
              [file](int64_t offset, std::span<std::byte> buffer) { return file.read_at(offset, buffer); }),
        file_bytes_(file.size()),
        description_(tiff_description(tiff_)) {}

  /// Returns false if the file is not a stack.
  bool open(PageMeaning meaning) {
    if (meaning == PageMeaning::Described && description_.empty()) return false;
    pages_ = list_tiff_pages(tiff_, TiffValues::Stored, kMostStackPages).pages;
    const TiffPage& first = pages_.front();
    check_has_all_pages();
    const std::optional<PageAxes> described = described_page_axes(description_, std::ssize(pages_));
    if (meaning == PageMeaning::Described && !described) return false;
    axes_ = described.value_or(PageAxes{.slices = std::ssize(pages_)});
    if (std::ranges::count(pages_, first.channels, &TiffPage::channels) != std::ssize(pages_))
      throw Error("the pages of the TIFF stack differ in their number of bands",
                  "save them all as grey, or all as RGB");

    tiff_.turn_to(first.offset);
    turn_ = {tiff_.field<uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT)};
    no_data_ = tiff_no_data(tiff_).value_or(0);
    const ImageSize size = turn_.turn(first.size);
    const int64_t groups = axes_.outer * axes_.inner;
    form_ = {.extent = {axes_.slices, size.height, size.width},
             .channels = groups * first.channels,
             .dtype = first.dtype,
             .has_colours = groups == 1 && first.is_picture(),
             .is_turned = turns_pixels(turn_),
             .palette = groups == 1 ? tiff_palette(tiff_, first) : Palette()};
    form_.check();
    return true;
  }

  ByteView read_slice(int64_t slice) override {
    const TiffPage& first = pages_.front();
    Image image{.size = first.size, .channels = form_.channels, .orientation = turn_, .band_type = form_.dtype};
    image.allocate();
    for (int64_t group = 0; group < axes_.outer * axes_.inner; ++group) {
      const int64_t page = (group / axes_.inner * axes_.slices + slice) * axes_.inner + group % axes_.inner;
      read_tiff_page(tiff_, pages_[page], image, group * first.channels);
    }
    if (no_data_ != 0 && axes_.slices > 1) check_bands_are_whole(image, no_data_);
    slice_ = upright_values(image);
    return slice_;
  }

 private:
  /// ImageJ gives a stack of over 4 GB one page, and puts the other slices behind it.
  void check_has_all_pages() const {
    const TiffPage& first = pages_.front();
    const int64_t claimed = imagej_page_count(description_);
    const int64_t page_bytes = first.size.pixels() * first.channels * size_of(first.dtype);
    if (pages_.size() > 1 || claimed <= 1 || file_bytes_ / page_bytes < claimed) return;
    throw Error(fmt::format("the TIFF file lists only the first of its {}, as ImageJ's large stacks do",
                            count_text(claimed, "page")),
                "save it as a BigTIFF: tifffile.imwrite(NEW, tifffile.imread(OLD), bigtiff=True)");
  }

  TiffFile tiff_;
  int64_t file_bytes_;
  std::string description_;
  std::vector<TiffPage> pages_;
  PageAxes axes_;
  Orientation turn_;
  double no_data_ = 0;
  Bytes slice_;
};

}  // namespace

std::unique_ptr<Volume> open_tiff_stack(const ImageFile& file, PageMeaning pages) {
  auto stack = std::make_unique<TiffStack>(file);
  if (!stack->open(pages)) return nullptr;
  return stack;
}

}  // namespace convoy
