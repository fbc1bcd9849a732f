#include "model/safetensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/hash.h"
#include "base/io/file_kind.h"
#include "base/io/json.h"
#include "base/text.h"
#include "model/safetensors_format.h"

namespace convoy {
namespace {

using namespace safetensors;

constexpr int64_t kMaxHeaderValues = 4'000'000;
constexpr size_t kMaxDimensions = 64;
constexpr int64_t kHashPieceBytes = int64_t{1} << 18;
constexpr const char* kCopyAgain = "copy or save it again";

constexpr std::array<RareType, 9> kRareTypes{{{"F4", "float4_e2m1fn", 4},
                                              {"F6_E2M3", "float6_e2m3fn", 6},
                                              {"F6_E3M2", "float6_e3m2fn", 6},
                                              {"F8_E4M3", "float8_e4m3fn", 8},
                                              {"F8_E4M3FNUZ", "float8_e4m3fnuz", 8},
                                              {"F8_E5M2", "float8_e5m2", 8},
                                              {"F8_E5M2FNUZ", "float8_e5m2fnuz", 8},
                                              {"F8_E8M0", "float8_e8m0fnu", 8},
                                              {"C64", "complex64", 64}}};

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

TensorInfo tensor_of_type(const std::string& name, const std::string& code) {
  if (const std::optional<DType> dtype = kTypeCodes.find(code)) return {name, *dtype};
  for (const RareType& type : kRareTypes) {
    if (type.code == code) return {name, DType::U8, {}, &type};
  }
  throw Error(fmt::format("its type {} is not one that convoy knows", in_quotes(code)), "save it as float32");
}

Entry read_entry(const std::string& name, const ParsedJson& entry) {
  try {
    if (!entry.contains("dtype") || !entry["dtype"].is_string()) throw Error("it has no valid dtype");
    TensorInfo info = tensor_of_type(name, entry["dtype"].get<std::string>());
    info.shape = read_counts(entry, "shape");
    if (info.shape.size() > kMaxDimensions)
      throw Error(fmt::format("it has {} dimensions, and the limit is {}", info.shape.size(), kMaxDimensions));
    if (element_count(info.shape) * info.element_bits() % 8 != 0) throw Error("it does not end on a whole byte");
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

int64_t count_keys(const ParsedJson& value) {
  if (!value.is_structured()) return 0;
  int64_t keys = value.is_object() ? std::ssize(value) : 0;
  for (const ParsedJson& member : value) keys += count_keys(member);
  return keys;
}

/// Parses a header. Values are counted first, because a parsed value takes many times the memory of its text. Keys are
/// counted to detect duplicates, which the parser would drop silently.
ParsedJson parse_header_json(std::string_view text) {
  int64_t values = 0;
  int64_t keys = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '\\') ++i;
    if (letter == '"') in_string = !in_string;
    if (letter == 0) throw Error(fmt::format("its JSON is invalid at byte {}", i + 1));
    if (in_string) continue;
    if (letter == ':') ++keys;
    if ((letter == ',' || letter == '[' || letter == '{') && ++values > kMaxHeaderValues) {
      throw Error(fmt::format("its header is over the limit of {}", count_text(kMaxHeaderValues, "value")),
                  "save the tensors in several files");
    }
  }
  ParsedJson object = parse_json(text);
  if (count_keys(object) != keys) throw Error("its header gives one name twice");
  return object;
}

/// A line of Python that converts a PyTorch checkpoint. It unwraps the weights, which training scripts often nest, and
/// clones them, since safetensors refuses tensors that share memory or are not contiguous.
std::string conversion_line(const std::string& name) {
  const Path source = name == input_name("-") ? "model.pt" : name;
  Path target = Path(source).replace_extension(".safetensors");
  if (target == source) target.replace_extension(".converted.safetensors");
  return fmt::format(
      R"(import torch, safetensors.torch as st; c = torch.load({}, map_location="cpu", weights_only=True); )"
      R"(c = c.get("state_dict") or c.get("model_state_dict") or c.get("model") or c; )"
      R"(st.save_file({{k: v.detach().contiguous().clone() for k, v in c.items()}}, {}))",
      json_text(source.string()), json_text(target.string()));
}

Error not_safetensors(const File& file) {
  const std::string start = start_of_file(file);
  const auto starts_with = [&](const char* magic) { return start.starts_with(magic); };
  const Path extension = Path(file.name()).extension();
  if (extension == ".joblib" || extension == ".skops") {
    return Error(fmt::format("{} is not a safetensors file; it looks like a scikit-learn model", file.name()),
                 "convert it to ONNX with skl2onnx; see convoy-onnx(7)");
  }
  // A zip archive, or a bare pickle of protocol 2 to 5.
  const bool is_other_archive = extension == ".zip" || extension == ".npz" || extension == ".keras";
  if (!is_other_archive &&
      std::ranges::any_of(std::array{"PK\3\4", "\x80\2", "\x80\3", "\x80\4", "\x80\5"}, starts_with)) {
    return Error(fmt::format("{} is not a safetensors file; it looks like a pickled PyTorch checkpoint", file.name()),
                 "convert it in Python: " + conversion_line(file.name()));
  }
  return wrong_file(file, "a safetensors file",
                    starts_with("\x89HDF") ? "if it is a Keras model, export it as ONNX; see convoy-onnx(7)"
                                           : "give a model, such as RUN/model.safetensors");
}

}  // namespace

SafetensorsFile::SafetensorsFile(File file) : name_(file.name()) {
  const std::string header = read_header(file);
  try {
    parse_header(file, header);
  } catch (const Error& error) {
    if (!error.hint().empty()) throw error.at(name());
    throw Error(fmt::format("{} is damaged: {}", name(), error.what()), kCopyAgain);
  }
  if (header.starts_with(kSeal)) verify_checksum(file, header);
  files_.push_back(std::move(file));
}

SafetensorsFile::SafetensorsFile(std::string name, std::vector<SafetensorsFile> parts) : name_(std::move(name)) {
  for (SafetensorsFile& part : parts) {
    for (size_t i = 0; i < part.tensors_.size(); ++i) {
      const auto [entry, is_new] = indices_.emplace(part.tensors_[i].name, tensors_.size());
      if (!is_new) {
        throw Error(fmt::format("{} and {} both have the tensor {}", files_[places_[entry->second].file].name(),
                                part.name(), in_quotes(entry->first)),
                    kCopyAgain);
      }
      tensors_.push_back(part.tensors_[i]);
      places_.push_back({files_.size() + part.places_[i].file, part.places_[i].start});
    }
    metadata_.merge(part.metadata_);
    std::ranges::move(part.files_, std::back_inserter(files_));
  }
}

std::string SafetensorsFile::read_header(const File& file) const {
  if (!starts_like_safetensors(file)) throw not_safetensors(file);
  const auto length = load<int64_t>(file.read_at(0, kLengthBytes).data());
  if (length < 2 || length > kMaxHeaderBytes) {
    throw Error(fmt::format("{} is damaged: it claims a header of {} bytes, and the limit is {}", name(),
                            static_cast<uint64_t>(length), count_text(kMaxHeaderBytes)),
                kCopyAgain);
  }
  if (length > file.size() - kLengthBytes)
    throw Error(fmt::format("{} is cut short inside its header", name()), kCopyAgain);
  return std::string(text_of(file.read_at(kLengthBytes, length)));
}

void SafetensorsFile::parse_header(const File& file, const std::string& header) {
  std::vector<Entry> entries;
  const ParsedJson object = parse_header_json(header);
  for (const auto& [key, value] : object.items()) {
    if (key == kMetadataKey) {
      metadata_ = read_metadata(value);
    } else {
      entries.push_back(read_entry(key, value));
    }
  }
  std::ranges::stable_sort(entries, std::less(),
                           [](const Entry& entry) { return std::pair(entry.data.begin, entry.data.end); });

  const int64_t data_start = kLengthBytes + std::ssize(header);
  int64_t end = 0;
  for (const Entry& entry : entries) {
    if (entry.data.begin != end)
      throw Error(fmt::format("tensor {} does not start where the one before it ends", in_quotes(entry.info.name)));
    end = entry.data.end;
    if (data_start + end > file.size()) {
      throw Error(fmt::format("it is cut short inside tensor {}", in_quotes(entry.info.name)), kCopyAgain);
    }
    indices_[entry.info.name] = tensors_.size();
    places_.push_back({0, data_start + entry.data.begin});
    tensors_.push_back(entry.info);
  }
  if (data_start + end != file.size()) throw Error("more bytes follow its last tensor");
}

void SafetensorsFile::verify_checksum(const File& file, const std::string& header) const {
  Hasher hasher;
  const int64_t size = file.size();
  Bytes buffer(std::min(kHashPieceBytes, size));
  for (int64_t offset = kLengthBytes + std::ssize(kSeal) + int64_t{kChecksumDigits}; offset < size;
       offset += kHashPieceBytes) {
    const std::span<std::byte> piece = std::span(buffer).first(std::min(kHashPieceBytes, size - offset));
    file.read_at(offset, piece);
    hasher.add(piece);
  }
  if (header.substr(kSeal.size(), kChecksumDigits) != hash_text(hasher.hash())) {
    throw Error(fmt::format("{} is damaged: its checksum is wrong", name()),
                "copy it again, or use another of the run's models");
  }
}

const TensorInfo* SafetensorsFile::find(const std::string& name) const {
  const auto index = indices_.find(name);
  return index == indices_.end() ? nullptr : &tensors_[index->second];
}

Bytes SafetensorsFile::read(const std::string& name) const {
  const size_t index = indices_.at(name);
  return files_[places_[index].file].read_at(places_[index].start, tensors_[index].bytes());
}

void SafetensorsFile::read(const TensorInfo& tensor, int64_t offset, std::span<std::byte> bytes) const {
  ensure(offset >= 0 && offset + std::ssize(bytes) <= tensor.bytes(), "a read stays inside its tensor");
  const Place& place = places_.at(&tensor - tensors_.data());
  files_[place.file].read_at(place.start + offset, bytes);
}

bool starts_like_safetensors(const File& file) {
  return file.size() > kLengthBytes && text_of(file.read_at(kLengthBytes, 1)) == "{";
}

}  // namespace convoy
