#include "ingest/io/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/io/console.h"
#include "base/io/output_file.h"
#include "base/os/machine.h"
#include "ingest/records/archived_table.h"

namespace convoy {
namespace {

constexpr int kMostDefaultThreads = 16;
constexpr size_t kUnpackBytes = size_t{1} << 20;

File reopen(const File& file) {
  File again = File::open(path_of_open_file(file));
  again.rename_in_messages(file.name());
  return again;
}

}  // namespace

int Inputs::threads() const { return options_.threads.value_or(std::min(usable_cores(), kMostDefaultThreads)); }

std::string_view Inputs::peek(size_t input, size_t size) {
  if (!peeked_ || peeked_input_ != input) peeked_ = open(input);
  peeked_input_ = input;
  return peeked_->peek(size);
}

InputStream Inputs::open(size_t input) {
  if (peeked_ && peeked_input_ == input) return *std::exchange(peeked_, std::nullopt);
  return copies_.contains(input) ? InputStream::of_content(reopen(*copies_.at(input)))
                                 : InputStream::open(path(input), scratch_);
}

File Inputs::open_seekable(size_t input) {
  InputStream stream = open(input);
  if (copies_.contains(input) && !stream.is_decompressed()) return reopen(*copies_.at(input));
  if (!is_stream(path(input)) && !stream.is_decompressed()) return File::open(path(input));
  File copy = File::temporary(scratch_);
  Bytes buffer(kUnpackBytes);
  while (const size_t size = stream.read(buffer)) copy.write(std::span(buffer).first(size));
  copy.rewind();
  copy.rename_in_messages(name(input));
  return copy;
}

void Inputs::keep(size_t input) {
  if (is_stream(path(input)) && !copies_.contains(input)) substitute(input, open_seekable(input));
}

StreamOpener Inputs::opener(size_t input) {
  keep(input);
  if (!copies_.contains(input)) return [file = path(input)] { return InputStream::open(file); };
  return [copy = copies_.at(input)] { return InputStream::of_content(reopen(*copy)); };
}

void Inputs::unpack_table(size_t input, bool despite_images) {
  substitute(input, open_seekable(input));  // so that an archive of images is not decompressed again
  std::optional<ArchivedTable> table = extract_table(reopen(*copies_.at(input)), scratch_, despite_images);
  if (!table) return;
  if (announced_.insert(input).second) note(table->note);
  substitute(input, std::move(table->file));
}

void Inputs::substitute(size_t input, File copy) {
  // A file can be unpacked again, so many archives need no more room than one.
  std::erase_if(copies_, [&](const auto& each) { return !is_stream(path(each.first)); });
  copies_[input] = std::make_shared<File>(std::move(copy));
  if (peeked_input_ == input) peeked_.reset();
}

Path path_of_open_file(const File& file) { return fmt::format("/proc/self/fd/{}", file.descriptor()); }

}  // namespace convoy
