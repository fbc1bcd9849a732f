#include "ingest/inputs.h"

#include <algorithm>
#include <utility>

#include "base/machine.h"
#include "base/output_file.h"

namespace convoy {
namespace {

constexpr int kMostDefaultThreads = 16;
constexpr size_t kUnpackBytes = size_t{1} << 20;

}  // namespace

int Inputs::threads() const { return options_.threads.value_or(std::min(usable_cores(), kMostDefaultThreads)); }

std::string_view Inputs::peek(size_t input, size_t size) {
  if (!peeked_ || peeked_input_ != input) peeked_ = InputStream::open(path(input), scratch_);
  peeked_input_ = input;
  return peeked_->peek(size);
}

InputStream Inputs::open(size_t input) {
  if (!peeked_ || peeked_input_ != input) return InputStream::open(path(input), scratch_);
  return *std::exchange(peeked_, std::nullopt);
}

File Inputs::open_seekable(size_t input) {
  InputStream stream = open(input);
  if (!is_stream(path(input)) && !stream.is_decompressed()) return File::open(path(input));
  File copy = File::temporary(scratch_);
  Bytes buffer(kUnpackBytes);
  while (const size_t size = stream.read(buffer)) copy.write(std::span(buffer).first(size));
  copy.rewind();
  copy.rename_in_messages(name(input));
  return copy;
}

}  // namespace convoy
