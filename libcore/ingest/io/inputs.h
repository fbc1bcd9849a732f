#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "data/format/raster_writer.h"
#include "ingest/io/input_stream.h"
#include "ingest/shard_options.h"

namespace convoy {

struct JsonSurvey;

/// The inputs of one `shard` command, with its options. A pipe can be opened only once, unless keep() has copied it.
class Inputs {
 public:
  /// `options` must outlive this object. Temporary files go in `scratch`.
  Inputs(const ShardOptions& options, Path scratch)
      : options_(options), scratch_(std::move(scratch)), tiles_(scratch_) {}

  /// The same files, to be read with other options. Pipes must have been kept.
  Inputs(const ShardOptions& options, const Inputs& same) : Inputs(options, same.scratch_) {
    copies_ = same.copies_;
    announced_ = same.announced_;
  }

  const ShardOptions& options() const { return options_; }
  const Path& scratch() const { return scratch_; }

  /// Where the readers keep the tiles of large rasters.
  TileSpool& tiles() { return tiles_; }

  /// The value of --threads, or else the number of cores, up to a limit. The output must not depend on it.
  int threads() const;

  size_t size() const { return options_.inputs.size(); }
  const Path& path(size_t input) const { return options_.inputs[input]; }
  std::string name(size_t input) const { return input_name(path(input)); }

  /// The start of an input, decompressed, and valid until the next call. That input must be the next one opened.
  std::string_view peek(size_t input, size_t size);

  /// Opens an input from its start, decompressed.
  InputStream open(size_t input);

  /// Opens an input for reading at offsets, or more than once. A pipe or a compressed file is first copied to a
  /// temporary file.
  File open_seekable(size_t input);

  /// Lets the input be opened any number of times. A pipe is copied to a temporary file.
  void keep(size_t input);

  /// Calls keep(), and returns a function that opens the input.
  StreamOpener opener(size_t input);

  /// If the input, a zip or tar file, holds one table, that table replaces it until another input is kept or unpacked.
  /// See extract_table().
  void unpack_table(size_t input, bool despite_images);

  /// A cache of the keys that the JSON reader found in an input, for the next time that the input is opened.
  std::shared_ptr<const JsonSurvey>& json_survey(size_t input) { return json_surveys_[input]; }

  /// Frees the temporary files, once the inputs are read.
  void drop_copies() { copies_.clear(); }

 private:
  void substitute(size_t input, File copy);

  const ShardOptions& options_;
  Path scratch_;
  TileSpool tiles_;
  std::optional<InputStream> peeked_;
  size_t peeked_input_ = 0;
  std::map<size_t, std::shared_ptr<const File>> copies_;  // what is read in place of pipes and archives
  std::map<size_t, std::shared_ptr<const JsonSurvey>> json_surveys_;
  std::set<size_t> announced_;  // the archives whose table a note has named
};

/// A path that opens the file anew, even one with no name, for as long as `file` is open.
Path path_of_open_file(const File& file);

}  // namespace convoy
