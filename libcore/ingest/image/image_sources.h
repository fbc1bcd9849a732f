#pragma once

#include <string_view>

#include "ingest/image/file_tree.h"
#include "ingest/image/image_queue.h"
#include "ingest/image/list_features.h"
#include "ingest/table/cell_syntax.h"

namespace convoy {

/// The reader of images and volumes: folders, archives, single files, and tables that list paths.
Schema read_image_samples(Inputs& inputs, SampleSink& sink);

/// Whether `name` has an image's or a volume's extension. The content decides the format, but such a file must be an
/// image.
bool has_image_extension(std::string_view name);
bool has_nifti_extension(std::string_view name);

/// `name` without an image's extension, which may have two parts, as .nii.gz and .ome.tif do.
std::string_view without_image_extension(std::string_view name);

/// Returns a file's name unchanged if it is UTF-8, and otherwise converts it from --encoding. If that fails, throws an
/// Error that names `place`.
std::string decode_file_name(const std::string& name, const std::string& place, const ShardOptions& options);

/// Whether the first input, a table, is to be read as a list of images. Warns if it names images that will not be read.
bool lists_images(Inputs& inputs);

/// Queues the images of one input, numbers them from `first_source`, and returns their count. The tree holds class
/// folders, pairs of an image and its label as in WebDataset, or images alone.
int64_t queue_tree(FileTree& tree, const Inputs& inputs, size_t input, int64_t first_source, ImageQueue& queue);

/// Reads the inputs that are tables of images.
class ImageTables {
 public:
  /// The tables' other columns are features only if `are_all_lists`, since a folder's images would lack them.
  ImageTables(Inputs& inputs, SampleSink& sink, ImageQueue& queue, bool are_all_lists)
      : inputs_(inputs), sink_(sink), queue_(queue), are_all_lists_(are_all_lists) {}

  /// Like queue_tree().
  int64_t queue(size_t input, int64_t first_source);

  /// Adds the names of the columns that were used, and the input that the features make.
  void describe(Schema& schema) const;

 private:
  Inputs& inputs_;
  SampleSink& sink_;
  ImageQueue& queue_;
  bool are_all_lists_;
  ReadSettings settings_;
  std::optional<ListFeatures> features_;
};

/// Sets the image's class from `text`, or appends a regression target. If `text` is not valid, sets `image.problem`,
/// which calls it `what`.
void take_target(ListedImage& image, TargetKind kind, std::string_view text, const CellSyntax& syntax,
                 const std::string& what);

}  // namespace convoy
