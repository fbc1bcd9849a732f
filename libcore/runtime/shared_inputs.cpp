#include "runtime/shared_inputs.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "comm/collectives.h"
#include "comm/together.h"

namespace convoy {
namespace {

constexpr size_t kRelayBytes = size_t{4} << 20;

/// Copies rank 0's pipe to a temporary file on every rank.
File relay_pipe(Communicator& ranks, const Path& path) {
  File copy = together(ranks, [&] { return ranks.is_root() ? File::open_seekable(path) : File::temporary(); });
  copy.rename_in_messages(input_name(path));
  if (ranks.size() == 1) return copy;
  Bytes piece;
  do {
    on_root(ranks, [&] {
      piece.resize(kRelayBytes);
      piece.resize(copy.read(piece));
    });
    broadcast_all(ranks, piece);
    together(ranks, [&] {
      if (!ranks.is_root()) copy.write(piece);
    });
  } while (!piece.empty());
  return copy;
}

}  // namespace

Dataset open_dataset_everywhere(Communicator& ranks, const std::vector<Path>& paths) {
  std::vector<uint8_t> is_pipe(paths.size());
  std::ranges::transform(paths, is_pipe.begin(), is_stream);
  broadcast_all(ranks, is_pipe);
  std::vector<std::optional<File>> copies(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) {
    if (is_pipe.at(i) != 0) copies[i] = relay_pipe(ranks, paths[i]);
  }
  Dataset data = together(ranks, [&] { return Dataset(paths, std::move(copies)); });
  require_agreement(
      ranks,
      fmt::format("{} with the fingerprint {}", count_text(data.samples(), "sample"), hash_text(data.fingerprint())),
      fmt::format("the copies of {}", data.name()), "copy the same shards to every host");
  return data;
}

void broadcast_model(Communicator& ranks, Model& model) {
  if (ranks.size() == 1) return;
  std::vector<std::string> texts;
  for (const auto& [key, value] : ranks.is_root() ? to_metadata(model.info) : Metadata())
    texts.insert(texts.end(), {key, value});
  broadcast_texts(ranks, texts);
  Metadata metadata;
  for (size_t i = 0; i < texts.size(); i += 2) metadata[texts[i]] = texts[i + 1];
  together(ranks, [&] {
    if (!ranks.is_root()) model.info = from_metadata(metadata).value();
  });
  broadcast_all(ranks, model.weights);
}

}  // namespace convoy
