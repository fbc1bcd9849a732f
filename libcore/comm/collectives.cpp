#include "comm/collectives.h"

namespace convoy {
namespace {

Bytes join_texts(const std::vector<std::string>& texts) {
  Bytes joined;
  for (const std::string& text : texts) {
    append_value<uint64_t>(joined, text.size());
    append(joined, bytes_of(text));
  }
  return joined;
}

std::vector<std::string> part_texts(ByteView joined) {
  std::vector<std::string> texts;
  while (!joined.empty()) {
    const auto size = load<uint64_t>(joined.data());
    texts.emplace_back(text_of(joined.subspan(sizeof(size), size)));
    joined = joined.subspan(sizeof(size) + size);
  }
  return texts;
}

}  // namespace

std::vector<std::string> all_texts(Communicator& ranks, const std::string& text) {
  Bytes joined = join_texts({text});
  append_on_root(ranks, joined);
  broadcast_all(ranks, joined);
  return part_texts(joined);
}

void broadcast_texts(Communicator& ranks, std::vector<std::string>& texts) {
  Bytes joined = join_texts(texts);
  broadcast_all(ranks, joined);
  texts = part_texts(joined);
}

}  // namespace convoy
