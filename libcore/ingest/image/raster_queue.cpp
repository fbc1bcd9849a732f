#include "ingest/image/raster_queue.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/io/console.h"
#include "base/text.h"
#include "ingest/image/decoders.h"
#include "ingest/image/image_kinds.h"
#include "ingest/image/mask_pairs.h"

namespace convoy {
namespace {

/// The limits on a batch. Its images wait in memory, and its volumes, once unpacked, on disk.
constexpr int64_t kBatchImageBytes = int64_t{128} << 20;
constexpr int64_t kBatchVolumeBytes = int64_t{2} << 30;
constexpr int64_t kBatchFiles = 64;

void check_is_finite(std::span<const float> values, int64_t slice, int64_t row) {
  if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return;
  throw Error(
      fmt::format("slice {}, row {} has a value that is missing: NaN, infinite or beyond float32", slice + 1, row + 1),
      "fill such voxels, as numpy.nan_to_num and `fslmaths -nan` do");
}

void check_is_unchanged(bool is_unchanged) {
  if (!is_unchanged) throw Error("it changed while it was being read", "run this again");
}

/// Appends `values` with each of them `times` over, which makes a grey pixel red, green and blue.
void append_repeated(ByteView values, int64_t value_bytes, int64_t times, RasterWriter& writer) {
  if (times == 1) return writer.append(values);
  Bytes repeated(values.size() * times);
  for (int64_t i = 0; i < std::ssize(repeated) / value_bytes; ++i)
    std::memcpy(&repeated[i * value_bytes], &values[i / times * value_bytes], value_bytes);
  writer.append(repeated);
}

void report_volumes(const std::vector<SurveyedImage>& images, const InputForm& form) {
  const auto is_good = [](const SurveyedImage& image) { return !image.listed.problem && image.is_volume(); };
  const auto first = std::ranges::find_if(images, is_good);
  if (first == images.end() || first->pages != PageMeaning::Described || form.shape.size() != 4 ||
      !starts_like_tiff(first->open().start(4)))
    return;
  note(fmt::format("the pages of {} are read as {}; with --layout nchw they are channels", first->listed.place,
                   count_text(first->facts.shape[1], "slice")));
}

/// A subfolder often holds the slices of one patient, or the tiles of one scene.
void note_if_folders_are_divided(const std::vector<Path>& images, const ShardOptions& options) {
  if (options.split.empty() || !options.group.empty()) return;
  std::set<Path> folders;
  for (const Path& image : images) folders.insert(image.parent_path());
  if (folders.size() < 2 || folders.size() == images.size()) return;
  note(fmt::format(
      "the images are in {}, and neighbours from one may land in different splits, which flatters the scores; if each "
      "is a patient or a scene, list the images in a CSV file with a column for it, and add --group",
      count_text(std::ssize(folders), "folder")));
}

}  // namespace

void RasterQueue::add(ListedImage image, ByteView content) {
  SurveyedImage& added = images_.emplace_back(SurveyedImage{std::move(image)});
  if (!added.listed.file.empty() || added.listed.problem) return;
  if (!copies_) copies_ = std::make_shared<File>(File::temporary(inputs_.scratch()));
  copies_->write(content);
  added.copy.emplace(copies_, Range{copied_bytes_, copied_bytes_ + std::ssize(content)});
  copied_bytes_ += std::ssize(content);
}

void RasterQueue::find_masks() {
  std::vector<SurveyedImage*> named;
  std::vector<Path> paths;
  for (SurveyedImage& image : images_) {
    if (image.listed.file.empty() && image.listed.problem) continue;
    named.push_back(&image);
    paths.push_back(image.listed.file.empty() ? Path(image.listed.id) : image.listed.file);
  }
  if (paths.empty()) return;
  std::vector<MaskPair> pairs = pair_masks(paths, inputs_.options().masks);
  note_if_folders_are_divided(paths, inputs_.options());
  for (size_t i = 0; i < pairs.size(); ++i) {
    named[i]->mask = std::move(pairs[i].mask);
    if (!named[i]->listed.problem) named[i]->listed.problem = std::move(pairs[i].problem);
  }
}

bool RasterQueue::has_coloured_masks() const {
  const std::optional<Schema>& like = inputs_.options().like;
  if (like && like->targets.is_mask()) return like->targets.names.back().starts_with('#');
  return std::ranges::any_of(
      images_, [](const SurveyedImage& image) { return !image.listed.problem && image.has_coloured_mask; });
}

size_t RasterQueue::end_of_batch(size_t first) const {
  int64_t bytes = 0;
  size_t end = first;
  while (end < images_.size() && end - first < kBatchFiles) {
    const SurveyedImage& image = images_[end++];
    if (image.listed.problem) continue;
    bytes += element_count(image.facts.shape) * size_of(image.facts.dtype);
    bytes += pixels_in(image.mask_form.extent) * image.mask_form.pixel_bytes();
    if (bytes >= (image.is_volume() ? kBatchVolumeBytes : kBatchImageBytes)) break;
  }
  return end;
}

void RasterQueue::open(SurveyedImage& image, Opened& opened) const try {
  if (image.listed.problem) return;
  const ImageFacts& facts = image.facts;
  if (image.is_volume()) {
    opened.values = open_volume(image.open(), image.pages);
    check_is_unchanged(opened.values && opened.values->form().shape() == facts.shape &&
                       opened.values->form().dtype == facts.dtype);
    opened.values->unpack(inputs_.scratch());
  } else {
    const Pictures pictures = form_.kind == InputKind::Image ? Pictures::Files : Pictures::Values;
    ImageSample sample = make_image_sample(image.open().read_whole(), form_.resize, pictures);
    check_is_unchanged(sample.facts.shape == facts.shape && sample.facts.dtype == facts.dtype);
    if (pictures == Pictures::Files) {
      opened.file = std::move(sample.input);
    } else {
      opened.values = make_flat_volume({extent_of(facts.shape), facts.shape[0], facts.dtype}, std::move(sample.input));
    }
  }
  if (!masks_) return;
  try {
    opened.mask = open_mask(image.mask);
    check_is_unchanged(opened.mask->form().extent == image.mask_form.extent);
    opened.mask->unpack(inputs_.scratch());
  } catch (const Error& error) {
    throw image.of_mask(error);
  }
} catch (const Error& error) {
  image.listed.problem = error;
}

Bytes RasterQueue::store_values(Volume& volume, bool is_picture) {
  const VolumeForm& own = volume.form();
  const int64_t row_bytes = own.extent[2] * own.pixel_bytes();
  const bool converts = own.dtype != form_.dtype;
  RasterWriter writer(own.extent, form_.channels() * size_of(form_.dtype), inputs_.tiles());
  std::vector<float> floats(own.extent[2] * own.channels);
  for (int64_t slice = 0; slice < own.extent[0]; ++slice) {
    const ByteView values = volume.read_slice(slice);
    for (int64_t y = 0; y < own.extent[1]; ++y) {
      const ByteView row = values.subspan(y * row_bytes, row_bytes);
      if (converts || is_floating(own.dtype)) decode_values(own.dtype, row.data(), floats);
      if (is_floating(own.dtype)) check_is_finite(floats, slice, y);
      if (is_picture && own.dtype == DType::U16) {
        for (float& value : floats) value /= kDeepScale;
      }
      append_repeated(converts ? std::as_bytes(std::span(floats)) : row, size_of(form_.dtype),
                      form_.channels() / own.channels, writer);
    }
  }
  return std::move(writer).finish();
}

/// The mask comes last, so that the classes of an image that is rejected do not count.
void RasterQueue::store(SurveyedImage& image, Opened& opened, Bytes& mask) try {
  if (image.listed.problem) return;
  if (opened.values) opened.file = store_values(*opened.values, image.facts.is_picture);
  const Extent extent = extent_of(image.facts.shape);
  try {
    if (masks_) mask = masks_->store(*opened.mask, image.mask_turn, {extent[1], extent[2]}, image.mask);
  } catch (const Error& error) {
    throw image.of_mask(error);
  }
} catch (const Error& error) {
  image.listed.problem = error;
}

void RasterQueue::finish(Schema& schema, SampleSink& sink, Deliver deliver) {
  const ShardOptions& options = inputs_.options();
  const int64_t resize = schema.input().resize;
  if (!options.masks.empty()) find_masks();
  thread_pool_.for_each(std::ssize(images_), [&](int64_t i) { survey_image(images_[i], inputs_, resize); });
  if (resize > 0 && std::ranges::any_of(images_, &SurveyedImage::is_volume))
    throw usage_error("--resize is for images, and these are volumes", "leave it out, and train with --patch");
  if (!options.masks.empty()) align_masks(images_);
  form_ = choose_stored_form(images_, options).value_or(schema.input());
  form_.resize = resize;
  if (!options.masks.empty()) masks_.emplace(options, inputs_.tiles(), has_coloured_masks());
  for (const SurveyedImage& image : images_) {
    if (image.listed.problem && !options.skip_bad) sink.reject(image.listed.placed(*image.listed.problem));
  }

  ImageKindTracker census;
  for (size_t first = 0; first < images_.size();) {
    std::vector<Opened> batch(end_of_batch(first) - first);
    thread_pool_.for_each(std::ssize(batch), [&](int64_t i) { open(images_[first + i], batch[i]); });
    for (Opened& waiting : batch) {
      SurveyedImage& image = images_[first++];
      Opened opened = std::move(waiting);
      Bytes mask;
      store(image, opened, mask);
      if (image.listed.problem) {
        sink.reject(image.listed.placed(*image.listed.problem));
        continue;
      }
      if (!image.is_volume()) census.add(image.listed.place, image.facts);
      deliver(image.listed, opened.file, mask);
    }
  }
  census.report();
  report_volumes(images_, form_);
  schema.input() = form_;
  if (masks_) schema.targets = masks_->finish();
}

}  // namespace convoy
