#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <vector>

#include "data/image/codecs.h"

// These need <cstdio>, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace convoy {
namespace {

constexpr int kJpegQuality = 95;
constexpr int kMostJpegScans = 500;  // encoders write about ten, and each costs a pass over the image
constexpr int kMostStrayJpegBytes = 16;

/// Decoding at a fraction of the size averages boxes of pixels. The bicubic filter hides that if it still has to shrink
/// the image by this factor.
constexpr double kLeastFilterReduction = 1.5;

/// Turns libjpeg's failures, and its warnings of lost pixels, into an Error.
class JpegGuard : public jpeg_error_mgr {
 public:
  JpegGuard() : jpeg_error_mgr() {
    jpeg_std_error(this);
    error_exit = fail;
    emit_message = [](j_common_ptr codec, int level) {
      if (level < 0 && !is_harmless(codec)) fail(codec);
    };
  }

  /// A failure jumps out of `calls`, which must therefore hold nothing that has a destructor.
  void run(FunctionRef<void()> calls) {
    if (setjmp(escape_) != 0) throw error();
    calls();
  }

  [[noreturn]] static void fail(j_common_ptr codec) {
    auto* guard = static_cast<JpegGuard*>(codec->err);
    guard->format_message(codec, guard->message_.data());
    std::longjmp(guard->escape_, 1);
  }

 private:
  static bool is_harmless(j_common_ptr codec) {
    const int code = codec->err->msg_code;
    if (code != JWRN_EXTRANEOUS_DATA)
      return code == JWRN_ADOBE_XFORM || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL;
    // Some cameras pad their data. But much that is left over after a scan means that the decoder lost its way.
    const auto* decoder = reinterpret_cast<j_decompress_ptr>(codec);
    const int stray = codec->err->msg_parm.i[0];
    if (decoder->input_scan_number == 0 || stray <= kMostStrayJpegBytes) return true;
    const JOCTET* end = decoder->src->next_input_byte;
    return std::count(end - kMostStrayJpegBytes, end, 0) == kMostStrayJpegBytes;
  }

  Error error() const {
    if (msg_code == JERR_OUT_OF_MEMORY) return Error("there is not enough memory for the image", "scale it down");
    if (msg_code == JERR_BAD_PRECISION || msg_code == JERR_SOF_UNSUPPORTED)
      return Error("the JPEG image is lossless or has more than 8 bits, which is not supported", "save it as a PNG");
    return damaged_image("JPEG", message_.data());
  }

  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

template <typename Struct>
struct JpegCodec : Struct {
  JpegCodec() : Struct() { this->err = &guard; }
  ~JpegCodec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<Struct*>(this))); }
  JpegCodec(const JpegCodec&) = delete;
  JpegCodec& operator=(const JpegCodec&) = delete;

  JpegGuard guard;
};

void limit_jpeg_scans(j_common_ptr codec) {
  if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number <= kMostJpegScans) return;
  codec->err->msg_code = JERR_BAD_PROG_SCRIPT;
  codec->err->msg_parm.i[0] = kMostJpegScans;
  JpegGuard::fail(codec);
}

/// The first saved marker that starts with `name`, or nothing.
ByteView jpeg_marker(const jpeg_decompress_struct& decoder, std::string_view name) {
  for (const auto* marker = decoder.marker_list; marker != nullptr; marker = marker->next) {
    const ByteView data = std::as_bytes(std::span(marker->data, marker->data_length));
    if (text_of(data).starts_with(name)) return data;
  }
  return {};
}

int64_t jpeg_reduction(ImageSize full, ImageSize resized) {
  const double room = std::min(static_cast<double>(full.height) / static_cast<double>(resized.height),
                               static_cast<double>(full.width) / static_cast<double>(resized.width));
  int64_t reduction = 8;
  while (reduction > 1 && static_cast<double>(reduction) * kLeastFilterReduction > room) reduction /= 2;
  return reduction;
}

/// Converts CMYK to RGB. The inks are stored inverted, as Adobe's programs write them.
void inks_to_rgb(const std::vector<uint8_t>& inks, uint8_t* rgb) {
  for (size_t pixel = 0; pixel < inks.size() / 4; ++pixel) {
    for (size_t c = 0; c < 3; ++c) rgb[3 * pixel + c] = (inks[4 * pixel + c] * inks[4 * pixel + 3] + 127) / 255;
  }
}

/// Has libjpeg write to the end of `output`.
struct JpegDestination : jpeg_destination_mgr {
  explicit JpegDestination(Bytes& bytes) : jpeg_destination_mgr(), output(bytes) {
    init_destination = [](j_compress_ptr encoder) { of(encoder).flush(0); };
    empty_output_buffer = [](j_compress_ptr encoder) -> boolean {
      of(encoder).flush(kBufferBytes);
      return TRUE;
    };
    term_destination = [](j_compress_ptr encoder) { of(encoder).flush(kBufferBytes - encoder->dest->free_in_buffer); };
  }

  static JpegDestination& of(j_compress_ptr encoder) { return *static_cast<JpegDestination*>(encoder->dest); }

  void flush(size_t bytes) {
    append(output, std::as_bytes(std::span(buffer.data(), bytes)));
    next_output_byte = buffer.data();
    free_in_buffer = kBufferBytes;
  }

  static constexpr size_t kBufferBytes = 65536;
  Bytes& output;
  std::vector<JOCTET> buffer = std::vector<JOCTET>(kBufferBytes);
};

}  // namespace

Image decode_jpeg(ByteView file, ResizedSize resized) {
  Image image{.is_lossy = true};
  jpeg_progress_mgr progress{.progress_monitor = limit_jpeg_scans};
  JpegCodec<jpeg_decompress_struct> decoder;
  decoder.guard.run([&] {
    jpeg_create_decompress(&decoder);
    decoder.progress = &progress;
    jpeg_mem_src(&decoder, reinterpret_cast<const uint8_t*>(file.data()), file.size());
    jpeg_save_markers(&decoder, JPEG_APP0 + 1, 0xffff);
    jpeg_save_markers(&decoder, JPEG_APP0 + 2, 4);
    jpeg_read_header(&decoder, TRUE);
  });
  if (decoder.out_color_space == JCS_UNKNOWN) throw damaged_image("JPEG", "its channels are not grey, RGB or CMYK");
  image.channels = decoder.out_color_space == JCS_GRAYSCALE ? 1 : 3;
  image.orientation = exif_orientation(jpeg_marker(decoder, "Exif"));
  image.has_further_frames = !jpeg_marker(decoder, "MPF").empty();  // the Multi-Picture Format
  image.full_size = {decoder.image_height, decoder.image_width};
  check_image_size(image.full_size);
  image.reduction = jpeg_reduction(image.upright_size(), resized(image.upright_size()));

  bool keeps_coefficients = false;
  decoder.guard.run([&] {
    decoder.scale_num = 1;
    decoder.scale_denom = image.reduction;
    jpeg_calc_output_dimensions(&decoder);
    keeps_coefficients = jpeg_has_multiple_scans(&decoder) != 0;
  });
  image.size = {decoder.output_height, decoder.output_width};
  image.allocate_to_decode(keeps_coefficients ? 2 * image.full_size.pixels() * decoder.num_components : 0);

  std::vector<uint8_t> inks(decoder.out_color_space == JCS_CMYK ? 4 * image.size.width : 0);
  decoder.guard.run([&] {
    jpeg_start_decompress(&decoder);
    for (int64_t y = 0; y < image.size.height; ++y) {
      JSAMPROW row = inks.empty() ? image.row(y) : inks.data();
      jpeg_read_scanlines(&decoder, &row, 1);
      inks_to_rgb(inks, image.row(y));
    }
    jpeg_finish_decompress(&decoder);
  });
  return image;
}

void append_jpeg(const Image& image, Bytes& output) {
  ensure(!image.is_16_bit, "a JPEG image has 8 bits");
  JpegDestination destination(output);
  JpegCodec<jpeg_compress_struct> encoder;
  encoder.guard.run([&] {
    jpeg_create_compress(&encoder);
    encoder.dest = &destination;
    encoder.image_height = image.size.height;
    encoder.image_width = image.size.width;
    encoder.input_components = static_cast<int>(image.channels);
    encoder.in_color_space = image.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&encoder);
    jpeg_set_quality(&encoder, kJpegQuality, TRUE);
    // No chroma subsampling, since an image that has been shrunk has colour detail in every pixel.
    encoder.comp_info[0].h_samp_factor = encoder.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&encoder, TRUE);
    for (int64_t y = 0; y < image.size.height; ++y) {
      JSAMPROW row = image.row(y);
      jpeg_write_scanlines(&encoder, &row, 1);
    }
    jpeg_finish_compress(&encoder);
  });
}

}  // namespace convoy
