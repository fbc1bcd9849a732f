#pragma once

#include <memory>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "ingest/image/mask_files.h"
#include "ingest/image/raster_survey.h"
#include "ingest/sample_sink.h"

namespace convoy {

/// Holds volumes, or images whose pixels are the targets, until all are listed. How they are stored depends on all of
/// them: on the largest size, the widest type, and whether any mask has colours.
class RasterQueue {
 public:
  /// Takes an image with its stored input, and its mask if it has one.
  using Deliver = FunctionRef<void(const ListedImage&, ByteView input, ByteView mask)>;

  RasterQueue(Inputs& inputs, ThreadPool& thread_pool) : inputs_(inputs), thread_pool_(thread_pool) {}

  /// `content` holds the image's bytes if `image.file` is empty.
  void add(ListedImage image, ByteView content);

  /// Delivers the images in the order added, and rejects the bad ones to `sink`. Sets the form of the first input in
  /// `schema`, whose `resize` it obeys, and the classes of masks.
  void finish(Schema& schema, SampleSink& sink, Deliver deliver);

 private:
  /// What the threads make of an image before it is written.
  struct Opened {
    Bytes file;  // for InputKind::Image
    std::unique_ptr<Volume> values;
    std::unique_ptr<Volume> mask;
  };

  void find_masks();
  bool has_coloured_masks() const;
  size_t end_of_batch(size_t first) const;
  void open(SurveyedImage& image, Opened& opened) const;
  Bytes store_values(Volume& volume, bool is_picture);
  void store(SurveyedImage& image, Opened& opened, Bytes& mask);

  Inputs& inputs_;
  ThreadPool& thread_pool_;
  std::vector<SurveyedImage> images_;
  std::shared_ptr<File> copies_;  // the images that came from archives and pipes
  int64_t copied_bytes_ = 0;
  InputForm form_;
  std::optional<MaskFiles> masks_;
};

}  // namespace convoy
