#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "ingest/input_stream.h"
#include "ingest/shard_options.h"

namespace convoy {

/// The inputs of one `shard` command, with its options. A pipe can be opened only once.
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
  /// For reading from its start more than once, decompressed. A pipe is first copied to a temporary file, once.
  StreamOpener opener(size_t input);

 private:
  const ShardOptions& options_;
  Path scratch_;
  std::optional<InputStream> peeked_;
  size_t peeked_input_ = 0;
  std::map<size_t, std::shared_ptr<const File>> copies_;  // of pipes
};

}  // namespace convoy
