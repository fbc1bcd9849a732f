#include <functional>

#include "base/error.h"
#include "ingest/image/image_sample.h"
#include "ingest/image/decoders.h"
#include "ingest/shard.h"
#include "support/temp_folder.h"
#include "targets.h"

namespace convoy::fuzz {
namespace {

using Variant = std::function<void(ShardOptions&)>;

/// The file's size picks the options, so that a finding is a plain file. What `shard` accepts must read back.
void shard_with_one_of(const Path& file, Format format, const std::vector<Variant>& variants) {
  ShardOptions options{.inputs = {file}, .format = format, .threads = 1, .output = file.parent_path() / "data", .force = true};
  const size_t choice = std::filesystem::file_size(file) % (2 * variants.size());
  variants[choice / 2](options);
  options.skip_bad = choice % 2 == 1;
  shard_files(options);
  try {
    use_dataset(options.output);
  } catch (const Error& error) {
    throw std::logic_error(std::string("shard wrote what cannot be read: ") + error.what());
  }
}

void no_options(ShardOptions& /*options*/) {}
void as_own_labels(ShardOptions& options) { options.label_files = options.inputs; }
void as_own_targets(ShardOptions& options) { options.regress_files = options.inputs; }
void as_coordinates(ShardOptions& options) { options.coordinates = Shape{1, 200, 200}; }

}  // namespace

void read_table(const Path& file) {
  shard_with_one_of(file, Format::Csv,
                    {no_options, as_own_labels, as_coordinates, [](ShardOptions& options) { options.label = "1"; },
                     [](ShardOptions& options) { options.regress = {"2"}, options.id = "1"; },
                     [](ShardOptions& options) { options.label = "3", options.categorical = {"1"}, options.numeric = {"2"}; }});
}

void read_npy(const Path& file) {
  shard_with_one_of(file, Format::Npy,
                    {no_options, as_own_labels, as_own_targets, as_coordinates,
                     [](ShardOptions& options) { options.layout = Layout::Nchw; }});
}

void read_npz(const Path& file) {
  shard_with_one_of(file, Format::Npz, {no_options, [](ShardOptions& options) { options.label = "y"; }});
}

void read_idx(const Path& file) { shard_with_one_of(file, Format::Idx, {no_options, as_own_labels, as_own_targets}); }

void read_libsvm(const Path& file) {
  shard_with_one_of(file, Format::Libsvm, {no_options, [](ShardOptions& options) { options.regress = {"1"}; }});
}

void read_bmp(const Path& file) {
  if (const std::string content = content_of(file); starts_like_bmp(content)) make_image_sample(bytes_of(content), 0);
}

}  // namespace convoy::fuzz
