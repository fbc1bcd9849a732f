#pragma once

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <memory>
#include <string>

#include "data/image/image.h"

namespace convoy {

constexpr int64_t kMostTiffBufferBytes = 8 * kMaxImagePixels;

/// A TIFF file, opened with libtiff. It keeps libtiff's first error message, which would otherwise go to stderr.
class TiffFile {
 public:
  /// Fills a buffer from an offset in the file, and returns the bytes read. It is not asked to read past the end.
  using ReadAt = std::function<size_t(int64_t, std::span<std::byte>)>;

  explicit TiffFile(ByteView bytes)
      : TiffFile(std::ssize(bytes), [bytes](int64_t offset, std::span<std::byte> buffer) {
          std::ranges::copy(bytes.subspan(offset, buffer.size()), buffer.begin());
          return buffer.size();
        }) {}

  TiffFile(int64_t size, ReadAt read_at) : size_(size), read_at_(std::move(read_at)) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMostTiffBufferBytes);
    tiff_.reset(TIFFClientOpenExt(
        "image", "rm", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
        [](thandle_t) { return 0; }, [](thandle_t file) -> toff_t { return of(file).size_; }, nullptr, nullptr,
        options.get()));
    check_turn(tiff_ ? 1 : 0);
  }
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  TIFF* get() const { return tiff_.get(); }

  /// Makes the page whose directory is at `offset` the current one.
  void turn_to(toff_t offset) {
    if (TIFFCurrentDirOffset(get()) != offset) check_turn(TIFFSetSubDirectory(get(), offset));
  }

  /// Moves to the next page. Returns false if the current page is the last.
  bool turn_to_next() {
    if (TIFFLastDirectory(get()) != 0) return false;
    check_turn(TIFFReadDirectory(get()));
    return true;
  }

  /// The value of `tag` in the current page, or `otherwise` if the page lacks it.
  template <typename Value>
  Value field(uint32_t tag, Value otherwise) const {
    TIFFGetField(get(), tag, &otherwise);
    return otherwise;
  }

  /// Throws Error if `succeeded` is false, or libtiff has reported an error.
  void require(bool succeeded) const {
    if (succeeded && complaint_.empty()) return;
    throw damaged_image("TIFF", complaint_.empty() ? "its data is invalid" : complaint_);
  }

 private:
  void check_turn(int status) {
    if (status == 0) require(false);
    complaint_.clear();  // libtiff recovered, so the message was about tags that it does not need
  }

  static TiffFile& of(void* file) { return *static_cast<TiffFile*>(file); }

  static tmsize_t read(thandle_t handle, void* destination, tmsize_t wanted) {
    TiffFile& file = of(handle);
    if (file.position_ >= file.size_) return 0;
    const std::span buffer(static_cast<std::byte*>(destination), std::min<toff_t>(wanted, file.size_ - file.position_));
    try {
      const size_t count = file.read_at_(static_cast<int64_t>(file.position_), buffer);
      file.position_ += count;
      return static_cast<tmsize_t>(count);
    } catch (const Error& error) {  // it must not pass through libtiff, which is C
      file.complaint_ = error.what();
      return -1;
    }
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    TiffFile& file = of(handle);
    if (whence == SEEK_CUR) offset += file.position_;
    if (whence == SEEK_END) offset += file.size_;
    return file.position_ = offset;
  }

  static int on_error(TIFF* /*tiff*/, void* file, const char* /*module*/, const char* format, va_list arguments) {
    std::array<char, 200> message{};
    std::vsnprintf(message.data(), message.size(), format, arguments);
    if (of(file).complaint_.empty()) of(file).complaint_ = message.data();
    return 1;
  }

  /// The JPEG and fax codecs only warn when they make up pixels, so their warnings count as errors.
  static int on_warning(TIFF* tiff, void* file, const char* module, const char* format, va_list arguments) {
    const std::string_view name = module == nullptr ? "" : module;
    return name == "JPEGLib" || name.starts_with("Fax") ? on_error(tiff, file, module, format, arguments) : 1;
  }

  toff_t size_;
  ReadAt read_at_;
  toff_t position_ = 0;
  std::string complaint_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace convoy
