#pragma once

#include <vector>

#include "base/parallel/thread_pool.h"
#include "ingest/image/image_census.h"
#include "ingest/image/listed_image.h"
#include "ingest/io/inputs.h"
#include "ingest/sample_sink.h"
#include "ingest/targets/name_index.h"

namespace convoy {

/// Turns listed images into samples on all cores, and gives them to the sink in the order that they came.
class ImageQueue {
 public:
  ImageQueue(const Inputs& inputs, SampleSink& sink);

  /// Announces what the images of the input `name` have to predict. Throws Error if an earlier input's differed.
  void expect(const std::string& name, TargetKind kind, const std::vector<std::string>& numbers = {});

  /// Announces that the classes are the names of folders.
  void expect_class_folders() { has_class_folders_ = true; }

  /// `content` is the image's bytes, unless it has a file.
  void add(ListedImage image, Bytes content = {});

  /// The schema of all that was added, without its sources.
  Schema finish();

 private:
  struct Job {
    ListedImage image;
    Bytes bytes;  ///< the file, and then the sample's input
    ImageFacts facts;
  };

  void convert(Job& job) const;
  void deliver(const Job& job);
  void flush();
  std::vector<std::string> class_names() const;

  const ShardOptions& options_;
  SampleSink& sink_;
  ThreadPool thread_pool_;
  Schema schema_;
  std::optional<std::string> first_input_;
  NameIndex classes_;
  std::vector<int64_t> class_counts_;
  bool has_class_folders_ = false;
  ImageCensus census_;
  std::vector<Job> jobs_;
  int64_t queued_bytes_ = 0;
};

}  // namespace convoy
