#include "onnx/import/framing.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "base/io/file_kind.h"
#include "base/text.h"
#include "onnx.pb.h"

namespace convoy::onnx_import {
namespace {

constexpr int64_t kMaxFields = 2'000'000;

class FieldWalker {
 public:
  explicit FieldWalker(const File& file) : file_(file), size_(file.size()) {}

  /// No message of the schema can hold another of its kind, so this recurses only a few levels deep.
  void walk(const google::protobuf::Descriptor& message, int64_t end) {
    while (place_ < end) {
      const int64_t start = place_;
      const uint64_t tag = varint();
      if (tag >> 3 == 0 || tag >> 32 != 0) throw malformed(start);
      const auto* field = message.FindFieldByNumber(static_cast<int>(tag >> 3));
      const uint64_t length = payload_length(tag, start);
      if (end == size_ && length > static_cast<uint64_t>(size_ - place_)) throw cut_short(start);
      if (place_ > end || length > static_cast<uint64_t>(end - place_)) throw malformed(start);
      const bool is_delimited = (tag & 7) == Delimited;
      if ((is_delimited || field == nullptr) && ++fields_ > kMaxFields)
        throw Error(fmt::format("it has over {} fields, far more than any network needs", count_text(kMaxFields)));

      const int64_t field_end = place_ + static_cast<int64_t>(length);
      if (is_delimited && field != nullptr && field->message_type() != nullptr) walk(*field->message_type(), field_end);
      place_ = field_end;
    }
  }

 private:
  enum WireType : uint8_t { Varint = 0, EightBytes = 1, Delimited = 2, FourBytes = 5 };

  uint64_t payload_length(uint64_t tag, int64_t start) {
    switch (tag & 7) {
      case Varint: varint(); return 0;
      case EightBytes: return 8;
      case Delimited: return varint();
      case FourBytes: return 4;
      default: throw malformed(start);
    }
  }

  uint64_t varint() {
    const int64_t start = place_;
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      if (place_ == size_) throw cut_short(start);
      const auto byte = std::to_integer<uint64_t>(next_byte());
      value |= (byte & 127) << shift;
      if (byte < 128) return value;
    }
    throw malformed(start);
  }

  std::byte next_byte() {
    constexpr int64_t kBlock = 16 << 10;
    if (place_ >= block_start_ + std::ssize(block_)) {
      block_start_ = place_;
      block_ = file_.read_at(place_, std::min(kBlock, size_ - place_));
    }
    return block_[place_++ - block_start_];
  }

  Error cut_short(int64_t start) const {
    return Error(fmt::format("it is cut short, or is not ONNX: the field at byte {} runs past its end, at {}",
                             count_text(start), count_text(size_)),
                 "copy or export it again");
  }

  static Error malformed(int64_t start) {
    return Error(fmt::format("it is damaged, or is not ONNX: there is no valid field at byte {}", count_text(start)),
                 "copy or export it again");
  }

  const File& file_;
  int64_t size_;
  int64_t place_ = 0;
  int64_t fields_ = 0;
  int64_t block_start_ = 0;
  Bytes block_;
};

}  // namespace

void check_framing(const File& file) {
  const int64_t size = file.size();
  if (size == 0) throw Error("it is empty", "copy or export it again");
  if (size > std::numeric_limits<int32_t>::max()) {
    throw Error(fmt::format("it has {}, and an ONNX file holds under 2 GiB", bytes_text(size)),
                "export it with its weights as external data");
  }
  const std::string start = start_of_file(file);
  // Nearly every ONNX file starts with the field ir_version, and no file of another kind is mistaken for that.
  if (const std::optional<FileKind> kind = kind_of_content(start); kind && !start.starts_with('\x08')) {
    throw Error(fmt::format("it is not ONNX: it is {}", kind->description),
                kind->cure.empty() ? "export the model as ONNX; see convoy-onnx(7)" : std::string(kind->cure));
  }
  FieldWalker(file).walk(*onnx::Model::descriptor(), size);
}

}  // namespace convoy::onnx_import
