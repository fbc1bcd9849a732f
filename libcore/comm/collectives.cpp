#include "comm/collectives.h"

#include "comm/chunked_transfer.h"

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

int64_t append_from_all(Communicator& ranks, Bytes& bytes) {
  ChunkedTransfer transfer(ranks);
  const auto pass_on = [&](ByteView outgoing, std::span<std::byte> incoming) {
    transfer.receive(incoming, (ranks.rank() + ranks.size() - 1) % ranks.size());
    transfer.send(outgoing, (ranks.rank() + 1) % ranks.size());
    transfer.await();
  };
  int64_t sent = 0;
  size_t latest = 0;
  for (int turn = 1; turn < ranks.size(); ++turn) {
    const size_t end = bytes.size();
    uint64_t size = 0;
    pass_on(bytes_of_value(uint64_t{end - latest}), writable_bytes_of_value(size));
    bytes.resize(end + size);
    pass_on(ByteView(bytes).subspan(latest, end - latest), std::span(bytes).subspan(end));
    sent += static_cast<int64_t>(end - latest);
    latest = end;
  }
  return sent;
}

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
