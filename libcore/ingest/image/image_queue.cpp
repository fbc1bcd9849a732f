#include "ingest/image/image_queue.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "ingest/image/image_sample.h"
#include "ingest/image/image_sources.h"
#include "ingest/targets/names.h"

namespace convoy {
namespace {

constexpr int64_t kQueuedImageBytes = int64_t{48} << 20;
constexpr int64_t kQueuedImagesPerThread = 64;

}  // namespace

bool has_pixel_targets(const ShardOptions& options) {
  return !options.masks.empty() || (options.like && options.like->targets.per_pixel && !options.names_targets());
}

ImageQueue::ImageQueue(Inputs& inputs, SampleSink& sink)
    : inputs_(inputs),
      options_(inputs.options()),
      sink_(sink),
      thread_pool_(inputs.threads(), false),
      keeps_case_(!options_.categorical.empty()) {
  if (wanted_page_meaning(options_) == PageMeaning::Slices || has_pixel_targets(options_) ||
      (options_.like && options_.like->input().kind == InputKind::Raster))
    rasters_.emplace(inputs, thread_pool_);
  schema_.input().kind = InputKind::Image;
  schema_.input().dtype = DType::U8;
  schema_.input().resize = options_.resize.value_or(options_.like ? options_.like->input().resize : 0);
}

void ImageQueue::expect(const std::string& name, TargetKind kind, const std::vector<std::string>& columns,
                        bool has_weights) {
  if (!first_input_) {
    first_input_ = name;
    schema_.targets = {kind, columns};
    schema_.has_weights = has_weights;
    if (kind == TargetKind::Labels) labels_.emplace(columns, options_);
    sink_.start(options_.masks.empty() ? kind : TargetKind::Class, !options_.masks.empty());
  } else if (schema_.targets != Targets{kind, columns} || schema_.has_weights != has_weights) {
    throw Error(fmt::format("the images of {} are not labelled as those of {} are", name, *first_input_),
                "shard them apart");
  }
}

bool ImageQueue::is_volume(ListedImage& image, ByteView content) const try {
  if (image.problem) return false;
  const PageMeaning pages = wanted_page_meaning(options_);
  if (!image.file.empty()) return open_volume(ImageFile::open(image.file), pages) != nullptr;
  if (stored_image_format(text_of(content))) return false;
  const auto copy = std::make_shared<File>(File::temporary(inputs_.scratch()));
  copy->write(content);
  return open_volume({copy, {0, std::ssize(content)}}, pages) != nullptr;
} catch (const Error& error) {
  image.problem = error;
  return false;
}

void ImageQueue::add(ListedImage image, Bytes content) {
  // The first file that can be read shows whether they are volumes.
  if (!rasters_ && census_.first() == nullptr && is_volume(image, content)) rasters_.emplace(inputs_, thread_pool_);
  if (rasters_) return rasters_->add(std::move(image), content);
  std::error_code absent;
  const auto file_bytes = image.file.empty() ? content.size() : std::filesystem::file_size(image.file, absent);
  queued_bytes_ += absent ? 0 : static_cast<int64_t>(file_bytes);
  const ImageFacts* first = census_.first();
  // Arrays are not compressed, so a small file may make a large sample. The first image shows whether they are arrays.
  if (first != nullptr && !first->is_picture) queued_bytes_ += schema_.input().bytes();
  jobs_.push_back({std::move(image), std::move(content)});
  const int64_t jobs = std::ssize(jobs_);
  if (first == nullptr || queued_bytes_ >= kQueuedImageBytes || jobs >= kQueuedImagesPerThread * thread_pool_.size())
    flush();
}

void ImageQueue::convert(Job& job) const {
  if (job.image.problem) return;
  try {
    if (has_nifti_extension(job.image.place))
      throw Error("it is a volume, but the files before it are images", "shard volumes and images apart");
    if (!job.image.file.empty()) job.bytes = ImageFile::open(job.image.file).read_whole();
    ImageSample sample = make_image_sample(job.bytes, schema_.input().resize);
    job.bytes = census_.admits(sample.facts) ? std::move(sample.input) : Bytes();
    job.facts = std::move(sample.facts);
  } catch (const Error& error) {
    job.image.problem = error;
  }
}

void ImageQueue::deliver(const Job& job) {
  const ListedImage& image = job.image;
  if (image.problem) return sink_.reject(image.placed(*image.problem));
  const ImageFacts& facts = job.facts;
  if (!census_.admits(facts)) {
    // Do not skip an array: if the first image is the odd one, that would lose all the others.
    if (schema_.input().kind == InputKind::Array) throw census_.mismatch(image.place, facts);
    return sink_.reject(census_.mismatch(image.place, facts));
  }
  census_.add(image.place, facts);
  if (!facts.is_picture) {
    schema_.input().kind = InputKind::Array;
    schema_.input().dtype = facts.dtype;
  }
  Shape& shape = schema_.input().shape;
  if (shape.empty()) shape = facts.shape;
  if (shape[1] != facts.shape[1] || shape[2] != facts.shape[2]) shape[1] = shape[2] = 0;
  shape[0] = std::max(shape[0], facts.shape[0]);
  send(image, job.bytes, {});
}

void ImageQueue::send(const ListedImage& image, ByteView input, ByteView mask) {
  const bool has_class = schema_.targets.kind == TargetKind::Class;
  const int32_t label = has_class ? classes_.add(image.label) : 0;
  if (has_class) classes_.count(label);
  ByteView target = has_class ? bytes_of_value(label) : std::as_bytes(std::span(image.numbers));
  if (labels_) target = labels_->target(image.label);
  if (!mask.empty()) target = mask;
  sink_.add({.source = image.source,
             .id = image.id,
             .target = target,
             .inputs = {input, image.features},
             .weight = image.weight},
            image.group);
}

void ImageQueue::flush() {
  thread_pool_.for_each(std::ssize(jobs_), [&](int64_t i) { convert(jobs_[i]); });
  for (const Job& job : jobs_) deliver(job);
  jobs_.clear();
  queued_bytes_ = 0;
}

/// Unifies the case of labels, as for a table. Folders that differ only in case were made so on purpose.
std::vector<std::string> ImageQueue::class_names() const {
  if (options_.like && options_.like->targets.kind == TargetKind::Class)
    return spell_as_known(classes_.names(), options_.like->targets.names);
  if (has_class_folders_ || keeps_case_) return classes_.names();
  return unify_case(classes_, "the labels (--categorical keeps case apart)");
}

Schema ImageQueue::finish() {
  flush();
  census_.report();
  if (rasters_) {
    rasters_->finish(schema_, sink_,
                     [&](const ListedImage& image, ByteView input, ByteView mask) { send(image, input, mask); });
  }
  if (labels_) labels_->describe(schema_);
  if (schema_.targets.kind != TargetKind::Class || schema_.targets.per_pixel) return schema_;
  schema_.targets.names = class_names();
  warn_of_similar_names(schema_.targets.names, first_input_.value());
  // `has_class_folders` changes a shard's fingerprint, so it is set only where it affects the order of the classes.
  std::vector<std::string> sorted = classes_.names();
  sort_class_names(sorted);
  schema_.has_class_folders = has_class_folders_ && !std::ranges::is_sorted(sorted);
  return schema_;
}

}  // namespace convoy
