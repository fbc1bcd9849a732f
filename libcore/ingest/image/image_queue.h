#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/io/file.h"
#include "base/parallel/thread_pool.h"
#include "ingest/image/image_kinds.h"
#include "ingest/io/inputs.h"
#include "ingest/sample_sink.h"
#include "ingest/targets/names.h"

namespace convoy {

/// An image that was found, with what is known of it before it is read.
struct ListedImage {
  int64_t source = 0;
  std::string id;
  std::string place;  ///< names the image in messages; empty if `problem` names it already
  Path file;          ///< empty if its bytes come from an archive
  std::string label;
  std::vector<double> numbers;
  std::string group;
  std::optional<Error> problem;  ///< why it cannot be a sample
};

constexpr int64_t kMaxImageFileBytes = int64_t{512} << 20;

/// Turns listed images into samples on all threads, and passes them to the sink in the order added.
class ImageQueue {
 public:
  ImageQueue(const Inputs& inputs, SampleSink& sink);

  /// Declares the targets of the images in the input `name`. Throws Error if an earlier input had other targets.
  void expect(const std::string& name, TargetKind kind, const std::vector<std::string>& numbers = {});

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
  bool has_class_folders_ = false;
  ImageKindTracker census_;
  std::vector<Job> jobs_;
  int64_t queued_bytes_ = 0;
};

}  // namespace convoy
