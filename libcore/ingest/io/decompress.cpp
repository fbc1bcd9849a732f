#include "ingest/io/decompress.h"

#include <bzlib.h>
#include <fmt/format.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr size_t kCodecBufferBytes = size_t{1} << 18;

enum class CodecState : uint8_t { Going, Ended, Damaged, WindowTooLarge };

struct CodecStep {
  size_t input_left = 0;
  size_t output_left = 0;
  CodecState state = CodecState::Going;
  const char* damage = "";
};

/// Decodes one stream.
class StreamCodec {
 public:
  StreamCodec() = default;
  StreamCodec(const StreamCodec&) = delete;
  StreamCodec& operator=(const StreamCodec&) = delete;
  virtual ~StreamCodec() = default;

  /// `input` is empty only at the end of the file. Neither span is over kCodecBufferBytes.
  virtual CodecStep step(std::span<std::byte> input, std::span<std::byte> output) = 0;

 protected:
  /// zlib, liblzma and libbz2 name these fields alike.
  template <typename State>
  static void point(State& state, std::span<std::byte> input, std::span<std::byte> output) {
    state.next_in = reinterpret_cast<decltype(state.next_in)>(input.data());
    state.avail_in = static_cast<unsigned>(input.size());
    state.next_out = reinterpret_cast<decltype(state.next_out)>(output.data());
    state.avail_out = static_cast<unsigned>(output.size());
  }
};

class GzipCodec final : public StreamCodec {
 public:
  GzipCodec() {
    constexpr int kGzipWindowBits = 15 + 16;
    if (inflateInit2(&state_, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  }
  ~GzipCodec() override { inflateEnd(&state_); }

  CodecStep step(std::span<std::byte> input, std::span<std::byte> output) override {
    using enum CodecState;
    point(state_, input, output);
    const int status = inflate(&state_, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    const bool is_going = status == Z_OK || status == Z_BUF_ERROR;
    return {state_.avail_in, state_.avail_out, is_going ? Going : (status == Z_STREAM_END ? Ended : Damaged),
            state_.msg != nullptr ? state_.msg : "invalid data"};
  }

 private:
  z_stream state_{};
};

class ZstdCodec final : public StreamCodec {
 public:
  ZstdCodec() : state_(ZSTD_createDCtx()) {
    if (state_ == nullptr) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(state_, ZSTD_d_windowLogMax, kMaxDecoderWindowLog);
  }
  ~ZstdCodec() override { ZSTD_freeDCtx(state_); }

  CodecStep step(std::span<std::byte> input, std::span<std::byte> output) override {
    using enum CodecState;
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const size_t status = ZSTD_decompressStream(state_, &to, &from);
    CodecStep step{from.size - from.pos, to.size - to.pos, status == 0 ? Ended : Going, ZSTD_getErrorName(status)};
    if (ZSTD_isError(status) != 0) {
      step.state = ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge ? WindowTooLarge : Damaged;
    }
    return step;
  }

 private:
  ZSTD_DCtx* state_;
};

class XzCodec final : public StreamCodec {
 public:
  XzCodec() {
    constexpr uint64_t kWindowAndTables = (uint64_t{1} << kMaxDecoderWindowLog) + (uint64_t{1} << 20);
    if (lzma_stream_decoder(&state_, kWindowAndTables, 0) != LZMA_OK) throw std::bad_alloc();
  }
  ~XzCodec() override { lzma_end(&state_); }

  CodecStep step(std::span<std::byte> input, std::span<std::byte> output) override {
    using enum CodecState;
    point(state_, input, output);
    const lzma_ret status = lzma_code(&state_, LZMA_RUN);
    if (status == LZMA_MEM_ERROR) throw std::bad_alloc();
    CodecStep step{state_.avail_in, state_.avail_out, Damaged, "invalid data or checksum"};
    if (status == LZMA_OK || status == LZMA_BUF_ERROR) step.state = Going;
    if (status == LZMA_STREAM_END) step.state = Ended;
    if (status == LZMA_MEMLIMIT_ERROR) step.state = WindowTooLarge;
    return step;
  }

 private:
  lzma_stream state_{};
};

class Bzip2Codec final : public StreamCodec {
 public:
  Bzip2Codec() {
    if (BZ2_bzDecompressInit(&state_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2Codec() override { BZ2_bzDecompressEnd(&state_); }

  CodecStep step(std::span<std::byte> input, std::span<std::byte> output) override {
    using enum CodecState;
    point(state_, input, output);
    const int status = BZ2_bzDecompress(&state_);
    if (status == BZ_MEM_ERROR) throw std::bad_alloc();
    return {state_.avail_in, state_.avail_out, status == BZ_OK ? Going : (status == BZ_STREAM_END ? Ended : Damaged),
            "invalid data or checksum"};
  }

 private:
  bz_stream state_{};
};

struct CodecKind {
  const char* name;
  std::unique_ptr<StreamCodec> (*make)();
};

template <typename Codec>
std::unique_ptr<StreamCodec> make_codec() {
  return std::make_unique<Codec>();
}

std::optional<CodecKind> codec_of(std::string_view start) {
  using namespace std::string_view_literals;
  if (start.starts_with("\x1f\x8b")) return CodecKind{"gzip", make_codec<GzipCodec>};
  if (start.starts_with("\xfd\x37zXZ\0"sv)) return CodecKind{"xz", make_codec<XzCodec>};
  if (start.size() < 4) return std::nullopt;
  // pzstd starts with a skippable frame.
  const auto magic = load<uint32_t>(bytes_of(start).data());
  if (magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
    return CodecKind{"zstd", make_codec<ZstdCodec>};
  }
  // A text could start with "BZh", so the mark of a block or of the end must follow.
  if (start.starts_with("BZh") && (start.substr(4) == "1AY&SY" || start.substr(4) == "\x17rE8P\x90")) {
    return CodecKind{"bzip2", make_codec<Bzip2Codec>};
  }
  return std::nullopt;
}

class DecompressingSource final : public ByteSource {
 public:
  DecompressingSource(InputStream compressed, CodecKind kind, ExpansionLimit limit)
      : compressed_(std::move(compressed)), kind_(kind), limit_(limit), buffer_(kCodecBufferBytes) {}

  size_t read_some(std::span<std::byte> buffer) override {
    const std::span<std::byte> output = buffer.first(std::min(buffer.size(), kCodecBufferBytes));
    size_t made = 0;
    while (made == 0 && (codec_ || start_stream())) {
      const bool is_at_end = !has_input();
      const CodecStep step = codec_->step(input_, output);
      input_ = input_.last(step.input_left);
      made = output.size() - step.output_left;
      produced_ += static_cast<int64_t>(made);
      check(step);
      if (step.state == CodecState::Ended) {
        codec_.reset();
      } else if (is_at_end && made == 0) {
        throw Error(fmt::format("{} is cut short: its {} data stops after {}", compressed_.name(), kind_.name,
                                count_text(consumed(), "byte")),
                    "download or copy it again");
      }
    }
    return made;
  }

 private:
  int64_t consumed() const { return compressed_.position() - std::ssize(input_); }

  bool has_input() {
    if (input_.empty()) input_ = std::span(buffer_).first(compressed_.read(buffer_));
    return !input_.empty();
  }

  /// Tape tools, and xz, pad streams with zeros.
  bool start_stream() {
    while (has_input() && input_[0] == std::byte{0}) input_ = input_.subspan(1);
    if (!input_.empty()) codec_ = kind_.make();
    return codec_ != nullptr;
  }

  void check(const CodecStep& step) const {
    const auto past_limit = [&](const std::string& problem) {
      return Error(fmt::format("{} {}", compressed_.name(), problem),
                   fmt::format("if it is sound, decompress it with {} first, into a file or a pipe", kind_.name));
    };
    if (step.state == CodecState::Damaged) {
      throw Error(fmt::format("{} is damaged near byte {}: {} says \"{}\"", compressed_.name(), count_text(consumed()),
                              kind_.name, step.damage),
                  "download or copy it again");
    }
    if (step.state == CodecState::WindowTooLarge) {
      throw past_limit(fmt::format("needs over {} MiB of memory to decompress, which is the limit",
                                   1 << (kMaxDecoderWindowLog - 20)));
    }
    if (!limit_.allows(static_cast<double>(produced_), consumed())) {
      throw past_limit(fmt::format("grows from {} to {}, and the limit is {} the compressed size",
                                   bytes_text(consumed()), bytes_text(produced_), limit_.text()));
    }
  }

  InputStream compressed_;
  CodecKind kind_;
  ExpansionLimit limit_;
  Bytes buffer_;
  std::span<std::byte> input_;          // what is left of buffer_
  std::unique_ptr<StreamCodec> codec_;  // null between streams
  int64_t produced_ = 0;
};

}  // namespace

std::unique_ptr<ByteSource> decompress_if_compressed(InputStream& stream, ExpansionLimit limit) {
  constexpr size_t kLongestMagic = 10;
  const std::optional<CodecKind> kind = codec_of(stream.peek(kLongestMagic));
  if (!kind) return nullptr;
  return std::make_unique<DecompressingSource>(std::move(stream), *kind, limit);
}

}  // namespace convoy
