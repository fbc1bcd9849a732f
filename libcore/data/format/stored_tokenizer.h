#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/bytes.h"

namespace convoy {

struct TokenizerFiles;

/// A tokenizer as shards and model files keep it. Training needs only the fingerprint and the vocabulary's size, so the
/// files stay compressed until they are asked for.
struct StoredTokenizer {
  uint64_t fingerprint = 0;  ///< Tokenizer::fingerprint()
  int64_t vocabulary_size = 0;
  Bytes packed_files;  ///< as formats/shard.md gives them

  /// Returns `stored`, or an equal object that is still in use, so that a data set's shards share one copy.
  static std::shared_ptr<const StoredTokenizer> shared(StoredTokenizer stored);

  /// The fingerprint and the size, as in "00c0ffee00c0ffee, of 30,522 tokens".
  std::string describe() const;

  /// Throws Error if the files are damaged.
  TokenizerFiles files() const;

  bool operator==(const StoredTokenizer&) const = default;
};

/// Compresses the files of a tokenizer for StoredTokenizer::packed_files. Throws Error if they are too large.
Bytes pack_tokenizer_files(const TokenizerFiles& files);

}  // namespace convoy
