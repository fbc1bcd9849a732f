#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/io/file.h"
#include "base/parallel/thread_pool.h"
#include "ingest/image/image_kinds.h"
#include "ingest/image/raster_queue.h"
#include "ingest/io/inputs.h"
#include "ingest/sample_sink.h"
#include "ingest/targets/labels.h"
#include "ingest/targets/names.h"

namespace convoy {

/// Whether the targets are masks, or --like has a target for each pixel. Images then have no targets of their own.
bool has_pixel_targets(const ShardOptions& options);

/// Turns listed images into samples on all threads, and passes them to the sink in the order added.
class ImageQueue {
 public:
  ImageQueue(Inputs& inputs, SampleSink& sink);

  /// Declares the targets of the images in the input `name`. `columns` names the numbers or the columns of labels.
  /// Throws Error if an earlier input had other targets, or differed in having weights.
  void expect(const std::string& name, TargetKind kind, const std::vector<std::string>& columns = {},
              bool has_weights = false);

  /// Says whether classes that differ only in case stay apart. By default they do if --categorical is given.
  void keep_case(bool keeps) { keeps_case_ = keeps; }

  /// Declares that the classes are the names of folders.
  void expect_class_folders() { has_class_folders_ = true; }

  /// `content` holds the image's bytes if `image.file` is empty.
  void add(ListedImage image, Bytes content = {});

  /// Converts the queued images, and returns the schema of all images, without its sources.
  Schema finish();

 private:
  struct Job {
    ListedImage image;
    Bytes bytes;  ///< the file's content, and after convert() the sample's input
    ImageFacts facts;
  };

  bool is_volume(ListedImage& image, ByteView content) const;
  void convert(Job& job) const;
  void deliver(const Job& job);
  void send(const ListedImage& image, ByteView input, ByteView mask);
  void flush();
  std::vector<std::string> class_names() const;

  Inputs& inputs_;
  const ShardOptions& options_;
  SampleSink& sink_;
  ThreadPool thread_pool_;
  Schema schema_;
  std::optional<std::string> first_input_;
  NameIndex classes_;
  std::optional<LabelIndex> labels_;
  bool keeps_case_;
  bool has_class_folders_ = false;
  ImageKindTracker census_;
  std::vector<Job> jobs_;
  int64_t queued_bytes_ = 0;
  std::optional<RasterQueue> rasters_;  // takes the place of `jobs_` for volumes, and for targets per pixel
};

}  // namespace convoy
