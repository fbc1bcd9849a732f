#include "model/safetensors.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/names.h"
#include "base/output_file.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr int64_t kMaxHeaderBytes = 100'000'000;
constexpr int64_t kLengthBytes = 8;
constexpr int64_t kHashPieceBytes = int64_t{1} << 20;
constexpr const char* kMetadataKey = "__metadata__";
constexpr const char* kChecksumKey = "convoy.checksum";
constexpr const char* kCopyAgain = "copy or save it again";

// No other writer puts a space before the colon. So a file that another program has saved again, keeping our metadata,
// no longer starts like this and is not held to a checksum that is out of date.
constexpr std::string_view kSeal = R"({"__metadata__":{"convoy.checksum" :")";
constexpr size_t kChecksumDigits = 16;

constexpr EnumNames<DType, 13> kSafetensorsTypes{
    {"BOOL", "U8", "I8", "U16", "I16", "U32", "I32", "U64", "I64", "F16", "BF16", "F32", "F64"}};

struct Entry {
  TensorInfo info;
  Range data;
};

std::vector<int64_t> read_counts(const ParsedJson& entry, const char* key) {
  const auto is_count = [](const ParsedJson& value) {
    return value.is_number_unsigned() && value.get<uint64_t>() <= 8 * kMaxElements;
  };
  if (!entry.contains(key) || !entry[key].is_array() || !std::all_of(entry[key].begin(), entry[key].end(), is_count)) {
    throw Error(fmt::format("it has no valid {}", key));
  }
  return entry[key].get<std::vector<int64_t>>();
}

Entry read_entry(const std::string& name, const ParsedJson& entry) {
  try {
    if (!entry.contains("dtype") || !entry["dtype"].is_string()) throw Error("it has no valid dtype");
    const auto type = entry["dtype"].get<std::string>();
    const std::optional<DType> dtype = kSafetensorsTypes.find(type);
    if (!dtype)
      throw Error(fmt::format("its type {} is not one that convoy reads", in_quotes(type)), "save it as float32");
    const TensorInfo info{name, *dtype, read_counts(entry, "shape")};
    const std::vector<int64_t> offsets = read_counts(entry, "data_offsets");
    if (offsets.size() != 2 || offsets[1] - offsets[0] != info.bytes())
      throw Error("its data_offsets do not match its shape");
    return {info, {offsets[0], offsets[1]}};
  } catch (const Error& error) {
    throw error.at("tensor " + in_quotes(name));
  }
}

Metadata read_metadata(const ParsedJson& object) {
  if (!object.is_object() && !object.is_null()) throw Error("its metadata is not an object");
  Metadata metadata;
  for (const auto& [key, value] : object.items()) {
    if (!value.is_string()) throw Error(fmt::format("its metadata {} is not a string", in_quotes(key)));
    if (key != kChecksumKey) metadata[key] = value.get<std::string>();
  }
  return metadata;
}

Error not_safetensors(const File& file) {
  const Bytes start = file.read_at(0, std::min<int64_t>(file.size(), 16));
  if (start.empty())
    return Error(fmt::format("{} is empty", file.name()), "see whether the command that wrote it failed");
  if (text_of(start).starts_with("PK\x03\x04") || text_of(start).starts_with("\x80\x02")) {
    return Error(
        fmt::format("{} is not a safetensors file; it looks like a pickled PyTorch checkpoint", file.name()),
        "convert it: import torch, safetensors.torch as st; st.save_file(torch.load(\"IN.pt\"), \"OUT.safetensors\")");
  }
  return Error(fmt::format("{} is not a safetensors file: it starts with {}", file.name(), in_quotes(text_of(start))),
               "give a model, such as RUN/model.safetensors");
}

}  // namespace

SafetensorsFile::SafetensorsFile(File file) : file_(std::move(file)) {
  const std::string header = read_header();
  try {
    parse_header(header);
  } catch (const Error& error) {
    if (!error.hint().empty()) throw error.at(name());
    throw Error(fmt::format("{} is damaged: {}", name(), error.what()), kCopyAgain);
  }
  if (header.starts_with(kSeal)) verify_checksum(header);
}

std::string SafetensorsFile::read_header() const {
  if (!starts_like_safetensors(file_)) throw not_safetensors(file_);
  const auto length = load<int64_t>(file_.read_at(0, kLengthBytes).data());
  if (length < 2 || length > kMaxHeaderBytes) {
    throw Error(fmt::format("{} is damaged: it claims a header of {} bytes, and the limit is {}", name(),
                            static_cast<uint64_t>(length), count_text(kMaxHeaderBytes)),
                kCopyAgain);
  }
  if (length > file_.size() - kLengthBytes)
    throw Error(fmt::format("{} is cut short inside its header", name()), kCopyAgain);
  return std::string(text_of(file_.read_at(kLengthBytes, length)));
}

void SafetensorsFile::parse_header(const std::string& header) {
  std::vector<Entry> entries;
  const ParsedJson object = parse_json(header);
  for (const auto& [key, value] : object.items()) {
    if (key == kMetadataKey) {
      metadata_ = read_metadata(value);
    } else {
      entries.push_back(read_entry(key, value));
    }
  }
  std::ranges::sort(entries, std::less(),
                    [](const Entry& entry) { return std::pair(entry.data.begin, entry.data.end); });

  const int64_t data_start = kLengthBytes + std::ssize(header);
  int64_t end = 0;
  for (const Entry& entry : entries) {
    if (entry.data.begin != end)
      throw Error(fmt::format("tensor {} does not start where the one before it ends", in_quotes(entry.info.name)));
    end = entry.data.end;
    if (data_start + end > file_.size()) {
      throw Error(fmt::format("it is cut short inside tensor {}", in_quotes(entry.info.name)), kCopyAgain);
    }
    places_[entry.info.name] = {tensors_.size(), data_start + entry.data.begin};
    tensors_.push_back(entry.info);
  }
  if (data_start + end != file_.size()) throw Error("more bytes follow its last tensor");
}

void SafetensorsFile::verify_checksum(const std::string& header) const {
  Hasher hasher;
  const int64_t size = file_.size();
  for (int64_t offset = kLengthBytes + std::ssize(kSeal) + int64_t{kChecksumDigits}; offset < size;
       offset += kHashPieceBytes) {
    hasher.add(file_.read_at(offset, std::min(kHashPieceBytes, size - offset)));
  }
  if (header.substr(kSeal.size(), kChecksumDigits) != hash_text(hasher.hash())) {
    throw Error(fmt::format("{} is damaged: its checksum is wrong", name()),
                "copy it again, or use an earlier checkpoint");
  }
}

const TensorInfo* SafetensorsFile::find(const std::string& name) const {
  const auto place = places_.find(name);
  return place == places_.end() ? nullptr : &tensors_[place->second.index];
}

Bytes SafetensorsFile::read(const std::string& name) const {
  const Place& place = places_.at(name);
  return file_.read_at(place.offset, tensors_[place.index].bytes());
}

bool starts_like_safetensors(const File& file) {
  return file.size() > kLengthBytes && text_of(file.read_at(kLengthBytes, 1)) == "{";
}

void write_safetensors(const Path& path, std::vector<TensorData> tensors, const Metadata& metadata) {
  // Widest first, so that every tensor is aligned without gaps.
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const TensorData& tensor) { return size_of(tensor.info.dtype); });
  std::string sealed = "\"";  // the header after the checksum's digits
  for (const auto& [key, value] : metadata) sealed += fmt::format(",{}:{}", json_text(key), json_text(value));
  sealed += '}';
  int64_t offset = 0;
  for (const auto& [info, bytes] : tensors) {
    ensure(std::ssize(bytes) == info.bytes(), "a tensor's data matches its shape");
    const Json entry{{"dtype", kSafetensorsTypes.name(info.dtype)},
                     {"shape", info.shape},
                     {"data_offsets", {offset, offset + info.bytes()}}};
    sealed += fmt::format(",{}:{}", json_text(info.name), json_text(entry));
    offset += info.bytes();
  }
  sealed += '}';
  const auto length = round_up(static_cast<int64_t>(kSeal.size() + kChecksumDigits + sealed.size()), 8);
  if (length > kMaxHeaderBytes)
    throw Error(fmt::format("the header of {} would pass the format's limit of 100 MB", path.string()));
  sealed.resize(length - kSeal.size() - kChecksumDigits, ' ');

  Hasher hasher;
  hasher.add(bytes_of(sealed));
  for (const TensorData& tensor : tensors) hasher.add(tensor.bytes);

  OutputFile file(path);
  file.write(bytes_of_value(length));
  file.write(bytes_of(fmt::format("{}{}{}", kSeal, hash_text(hasher.hash()), sealed)));
  for (const TensorData& tensor : tensors) file.write(tensor.bytes);
  file.commit();
}

}  // namespace convoy
