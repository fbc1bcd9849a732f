#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "ingest/io/input_stream.h"
#include "ingest/shard_options.h"

namespace convoy {

struct JsonSurvey;

/// The inputs of one `shard` command, with its options. A pipe can be opened only once, unless it is kept.
class Inputs {
 public:
  /// `options` must outlive it. Temporary files go in `scratch`.
  Inputs(const ShardOptions& options, Path scratch) : options_(options), scratch_(std::move(scratch)) {}

  const ShardOptions& options() const { return options_; }
  const Path& scratch() const { return scratch_; }

  /// Those of --threads, or the cores. What is written must not depend on it.
  int threads() const;

  size_t size() const { return options_.inputs.size(); }
  const Path& path(size_t input) const { return options_.inputs[input]; }
  std::string name(size_t input) const { return input_name(path(input)); }

  /// The start of an input, decompressed, which must be the next to be opened. Valid until the next call.
  std::string_view peek(size_t input, size_t size);
  std::string_view peek_first(size_t size) { return peek(0, size); }

  /// From its start, decompressed.
  InputStream open(size_t input);

  /// For reading at offsets, or more than once. A pipe or a compressed file is first copied to a temporary file.
  File open_seekable(size_t input);

  /// From now on the input can be opened any number of times. A pipe is copied to a temporary file.
  void keep(size_t input);

  /// Keeps the input, for a reader that opens it on its own.
  StreamOpener opener(size_t input);

  /// If the input, a zip or tar file, holds one table, it stands for that table until another input is kept or
  /// unpacked. See extract_table().
  void unpack_table(size_t input, bool despite_images);

  /// Where the reader of JSON leaves the keys that it found in an input, for the next time that it is opened.
  std::shared_ptr<const JsonSurvey>& json_survey(size_t input) { return json_surveys_[input]; }

  /// Frees the temporary files, once the inputs are read.
  void drop_copies() { copies_.clear(); }

 private:
  void substitute(size_t input, File copy);

  const ShardOptions& options_;
  Path scratch_;
  std::optional<InputStream> peeked_;
  size_t peeked_input_ = 0;
  std::map<size_t, std::shared_ptr<const File>> copies_;  // what is read in place of pipes and archives
  std::map<size_t, std::shared_ptr<const JsonSurvey>> json_surveys_;
  std::set<size_t> announced_;  // the archives whose table a note has named
};

/// A path that opens the file anew, even one with no name, for as long as `file` is open.
Path path_of_open_file(const File& file);

}  // namespace convoy
