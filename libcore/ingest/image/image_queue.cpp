#include "ingest/image/image_queue.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "ingest/image/image_sample.h"
#include "ingest/targets/names.h"

namespace convoy {
namespace {

constexpr int64_t kQueuedImageBytes = int64_t{48} << 20;
constexpr int64_t kQueuedImagesPerThread = 64;

Bytes read_image_file(const Path& path) {
  if (std::filesystem::is_other(path)) throw Error("it is not a regular file");
  const File file = File::open(path);
  if (file.size() > kMaxImageFileBytes)
    throw Error(fmt::format("it has {}, and the limit is 512 MiB", bytes_text(file.size())), "scale it down");
  return file.read_at(0, file.size());
}

}  // namespace

ImageQueue::ImageQueue(const Inputs& inputs, SampleSink& sink)
    : options_(inputs.options()), sink_(sink), thread_pool_(inputs.threads(), false) {
  schema_.input().kind = InputKind::Image;
  schema_.input().dtype = DType::U8;
  schema_.input().resize = options_.resize.value_or(options_.like ? options_.like->input().resize : 0);
}

void ImageQueue::expect(const std::string& name, TargetKind kind, const std::vector<std::string>& numbers) {
  if (!first_input_) {
    first_input_ = name;
    schema_.targets = {kind, numbers};
    sink_.start(kind);
  } else if (schema_.targets != Targets{kind, numbers}) {
    throw Error(fmt::format("the images of {} are not labelled as those of {} are", name, *first_input_),
                "shard them apart");
  }
}

void ImageQueue::add(ListedImage image, Bytes content) {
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
    if (!job.image.file.empty()) job.bytes = read_image_file(job.image.file);
    ImageSample sample = make_image_sample(job.bytes, schema_.input().resize);
    job.bytes = census_.admits(sample.facts) ? std::move(sample.input) : Bytes();
    job.facts = std::move(sample.facts);
  } catch (const Error& error) {
    job.image.problem = error;
  }
}

void ImageQueue::deliver(const Job& job) {
  const ListedImage& image = job.image;
  if (image.problem) return sink_.reject(image.place.empty() ? *image.problem : image.problem->at(image.place));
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

  const bool has_class = schema_.targets.kind == TargetKind::Class;
  const int32_t label = has_class ? classes_.add(image.label) : 0;
  if (has_class) classes_.count(label);
  sink_.add({.source = image.source,
             .id = image.id,
             .target = has_class ? bytes_of_value(label) : std::as_bytes(std::span(image.numbers)),
             .inputs = {job.bytes}},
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
  if (has_class_folders_ || !options_.categorical.empty()) return classes_.names();
  return unify_case(classes_, "the labels (--categorical keeps case apart)");
}

Schema ImageQueue::finish() {
  flush();
  census_.report();
  if (schema_.targets.kind != TargetKind::Class) return schema_;
  schema_.targets.names = class_names();
  warn_of_similar_names(schema_.targets.names, first_input_.value());
  // `has_class_folders` changes a shard's fingerprint, so it is set only where it affects the order of the classes.
  std::vector<std::string> sorted = classes_.names();
  sort_class_names(sorted);
  schema_.has_class_folders = has_class_folders_ && !std::ranges::is_sorted(sorted);
  return schema_;
}

}  // namespace convoy
