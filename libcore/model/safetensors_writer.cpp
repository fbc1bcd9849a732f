#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/hash.h"
#include "base/io/json.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "model/safetensors.h"
#include "model/safetensors_format.h"

namespace convoy {
namespace {

using namespace safetensors;

constexpr size_t kSealedFrom = kSeal.size() + kChecksumDigits;
constexpr size_t kLeastSyncedBytes = size_t{1} << 20;

/// The header after the checksum's digits, padded.
std::string sealed_header(const TensorStream& stream, const std::string& file) {
  ensure(std::ranges::is_sorted(stream.tensors, is_stored_before), "the widest tensors come first");
  std::string text = "\"";
  for (const auto& [key, value] : stream.metadata) text += fmt::format(",{}:{}", json_text(key), json_text(value));
  text += '}';
  std::set<std::string> keys{json_text(kMetadataKey)};
  int64_t offset = 0;
  for (const TensorInfo& tensor : stream.tensors) {
    const auto [key, is_new] = keys.insert(json_text(tensor.name));
    if (!is_new)
      throw Error(fmt::format("the name {} is taken in {}", in_quotes(tensor.name), file), "rename the tensor");
    const std::string code =
        tensor.rare_type != nullptr ? std::string(tensor.rare_type->code) : kTypeCodes.name(tensor.dtype);
    const Json entry{{"dtype", code}, {"shape", tensor.shape}, {"data_offsets", {offset, offset + tensor.bytes()}}};
    text += fmt::format(",{}:{}", *key, json_text(entry));
    offset += tensor.bytes();
  }
  text += '}';
  const auto length = round_up(static_cast<int64_t>(kSealedFrom + text.size()), 8);
  if (length > kMaxHeaderBytes)
    throw Error(fmt::format("the header of {} would pass the format's limit of 100 MB", file));
  text.resize(length - kSealedFrom, ' ');
  return text;
}

std::string with_length(const std::string& header) {
  return std::string(text_of(bytes_of_value(uint64_t{header.size()}))) + header;
}

void produce_all(const TensorStream& stream, ByteSink sink) {
  int64_t missing = 0;
  for (const TensorInfo& tensor : stream.tensors) missing += tensor.bytes();
  stream.produce([&](ByteView bytes) {
    missing -= std::ssize(bytes);
    sink(bytes);
  });
  ensure(missing == 0, "the tensors' data matches their shapes");
}

/// Writes the header and the data. A pipe cannot seek back to fill in the checksum, so it needs `hash_first`.
void write_sealed(OutputFile& file, const std::string& name, const TensorStream& stream, bool hash_first) {
  const std::string sealed = sealed_header(stream, name);
  Hasher hasher;
  hasher.add(bytes_of(sealed));
  if (hash_first) produce_all(stream, [&](ByteView bytes) { hasher.add(bytes); });

  file.write(bytes_of(with_length(fmt::format("{}{}{}", kSeal, hash_text(hasher.hash()), sealed))));
  produce_all(stream, [&](ByteView bytes) {
    if (!hash_first) hasher.add(bytes);
    file.write(bytes);
    if (bytes.size() >= kLeastSyncedBytes) file.start_sync();
  });
  if (!hash_first) file.overwrite(kLengthBytes + std::ssize(kSeal), bytes_of(hash_text(hasher.hash())));
}

/// Sorts `tensors`, which must outlive the stream.
TensorStream stream_of(std::vector<TensorData>& tensors, const Metadata& metadata) {
  std::ranges::stable_sort(tensors, is_stored_before, &TensorData::info);
  TensorStream stream{.metadata = metadata, .produce = [&](ByteSink sink) {
                        for (const TensorData& tensor : tensors) sink(tensor.bytes);
                      }};
  for (const auto& [info, bytes] : tensors) {
    ensure(std::ssize(bytes) == info.bytes(), "a tensor's data matches its shape");
    stream.tensors.push_back(info);
  }
  return stream;
}

}  // namespace

void write_safetensors(const Path& path, const TensorStream& stream) {
  OutputFile file(path);
  write_sealed(file, output_name(path), stream, is_stream(path));
  file.commit();
}

void write_safetensors(const Path& path, std::vector<TensorData> tensors, const Metadata& metadata) {
  write_safetensors(path, stream_of(tensors, metadata));
}

void write_safetensors(OutputFile& file, const std::string& name, std::vector<TensorData> tensors,
                       const Metadata& metadata) {
  write_sealed(file, name, stream_of(tensors, metadata), false);
}

void write_safetensors(OutputFile& file, const std::string& name, const TensorStream& stream) {
  write_sealed(file, name, stream, false);
}

}  // namespace convoy
