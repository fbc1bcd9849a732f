#include "ingest/volume/volume.h"

#include <fmt/format.h>

#include "base/text.h"
#include "data/format/schema.h"
#include "ingest/image/decoders.h"

namespace convoy {
namespace {

class FlatVolume final : public Volume {
 public:
  FlatVolume(VolumeForm form, Bytes values) : values_(std::move(values)) { form_ = std::move(form); }
  ByteView read_slice(int64_t /*slice*/) override { return values_; }

 private:
  Bytes values_;
};

}  // namespace

void VolumeForm::check() const {
  const int64_t bytes = element_count(shape()) / extent[0] * size_of(dtype);
  if (bytes > kMaxSampleBytes) {
    throw Error(fmt::format("a slice of the volume {} takes {}, and the limit is 1 GiB", shape_text(shape()),
                            bytes_text(bytes)),
                "if the file is sound, cut the volume into smaller ones");
  }
}

std::unique_ptr<Volume> make_flat_volume(VolumeForm form, Bytes values) {
  return std::make_unique<FlatVolume>(std::move(form), std::move(values));
}

std::unique_ptr<Volume> open_volume(const ImageFile& file, PageMeaning pages) {
  const std::string start = file.start(kNiftiHeaderBytes);
  if (starts_like_tiff(start)) return pages == PageMeaning::Channels ? nullptr : open_tiff_stack(file, pages);
  if (stored_image_format(start)) return nullptr;
  return starts_like_nifti(file.content().peek(kNiftiHeaderBytes)) ? open_nifti(file) : nullptr;
}

bool starts_like_nifti(std::string_view start) {
  using namespace std::string_view_literals;
  // A header starts with its own size, in either byte order.
  const auto has = [&](uint32_t header_bytes, size_t offset, std::string_view one_file, std::string_view two_files) {
    if (start.size() < header_bytes) return false;
    const auto size = load<uint32_t>(bytes_of(start).data());
    const std::string_view magic = start.substr(offset, 4);
    return (size == header_bytes || size == __builtin_bswap32(header_bytes)) &&
           (magic == one_file || magic == two_files);
  };
  return has(348, 344, "n+1\0"sv, "ni1\0"sv) || has(kNiftiHeaderBytes, 4, "n+2\0"sv, "ni2\0"sv);
}

}  // namespace convoy
