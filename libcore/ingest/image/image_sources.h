#pragma once

#include <string_view>

#include "ingest/image/file_tree.h"
#include "ingest/image/image_queue.h"
#include "ingest/table/cell_syntax.h"

namespace convoy {

/// The reader of images: folders, archives, single files, and tables that list paths.
Schema read_image_samples(Inputs& inputs, SampleSink& sink);

/// Whether a file's name ends as an image's does. Content decides the format, but a file with such a name must be one.
bool has_image_extension(std::string_view name);

/// A file's name or path as it is, if that is UTF-8, and otherwise converted from --encoding. Throws an Error that
/// names the `place` where it was found.
std::string decode_file_name(const std::string& name, const std::string& place, const ShardOptions& options);

/// Whether the first input, which is a table, is to be read as a list of images. Warns if it names images and is not.
bool lists_images(Inputs& inputs);

// Each queues the images of one input, numbering them from `first_source`, and returns how many there were.

/// Class folders, pairs of an image and its label as in WebDataset, or images alone.
int64_t queue_tree(FileTree& tree, const Inputs& inputs, size_t input, int64_t first_source, ImageQueue& queue);

/// Also sets the names of the label and id columns in `form`.
int64_t queue_image_table(Inputs& inputs, size_t input, int64_t first_source, ImageQueue& queue, InputForm& form);

/// Sets a class, or appends the numbers in `text`; otherwise the image gets a problem that mentions `what`.
void take_target(ListedImage& image, TargetKind kind, std::string_view text, const CellSyntax& syntax,
                 const std::string& what);

}  // namespace convoy
