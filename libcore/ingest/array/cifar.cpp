// A record is one byte of label (CIFAR-10) or two (CIFAR-100: coarse, then fine), and three planes of 32 by 32 bytes.

#include "ingest/array/cifar.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/io/console.h"
#include "base/text.h"
#include "base/unicode.h"
#include "ingest/array/array_geometry.h"
#include "ingest/io/text_stream.h"
#include "ingest/targets/target_files.h"

namespace convoy {
namespace {

constexpr int64_t kCifarPixelBytes = int64_t{3} * 32 * 32;
constexpr int64_t kCifarPeekBytes = 64 * (kCifarPixelBytes + 2);

struct CifarLabel {
  int64_t bytes;  ///< the size of all the labels of a record
  int64_t offset;
  int classes;
  const char* name;
  const char* names_file;

  int64_t record_bytes() const { return bytes + kCifarPixelBytes; }
  const char* format() const { return bytes == 1 ? "CIFAR-10" : "CIFAR-100"; }
  int of(std::string_view record) const { return static_cast<unsigned char>(record[offset]); }
};

constexpr CifarLabel kCifarTen{1, 0, 10, "", "batches.meta.txt"};
constexpr CifarLabel kCifarCoarse{2, 0, 20, "coarse", "coarse_label_names.txt"};
constexpr CifarLabel kCifarFine{2, 1, 100, "fine", "fine_label_names.txt"};

/// The share of the whole records in `start` whose `label` is in range.
double cifar_fit(std::string_view start, const CifarLabel& label) {
  const int64_t records = std::ssize(start) / label.record_bytes();
  int64_t fitting = 0;
  for (int64_t i = 0; i < records; ++i)
    fitting += label.of(start.substr(i * label.record_bytes())) < label.classes ? 1 : 0;
  return static_cast<double>(fitting) / static_cast<double>(std::max<int64_t>(1, records));
}

double cifar_hundred_fit(std::string_view start) {
  return std::min(cifar_fit(start, kCifarCoarse), cifar_fit(start, kCifarFine));
}

/// Decides by the file's size, or by its labels where the size fits both formats or neither.
bool is_cifar_hundred(const File& file) {
  const bool ten = file.size() % kCifarTen.record_bytes() == 0;
  const bool hundred = file.size() % kCifarFine.record_bytes() == 0;
  const Bytes start = file.read_at(0, std::min(file.size(), kCifarPeekBytes));
  const double lead = cifar_hundred_fit(text_of(start)) - cifar_fit(text_of(start), kCifarTen);
  return ten == hundred || std::abs(lead) > 0.5 ? lead > 0 : hundred;
}

CifarLabel choose_cifar_label(const File& file, const ShardOptions& options) {
  const bool is_hundred = is_cifar_hundred(file);
  if (!options.label.empty() && (!is_hundred || (options.label != "fine" && options.label != "coarse"))) {
    throw usage_error(fmt::format("{} has no label {}", file.name(), in_quotes(options.label)),
                      is_hundred ? "give --label fine or --label coarse" : "CIFAR-10 has one label; leave --label out");
  }
  if (!is_hundred) return kCifarTen;
  const std::string& wanted = options.label.empty() && options.like ? options.like->settings.label_name : options.label;
  return wanted == "coarse" ? kCifarCoarse : kCifarFine;
}

/// Reads the class names from the list beside the input, or else numbers the classes. A note says which.
std::vector<std::string> cifar_class_names(const Path& input, const CifarLabel& label) {
  const Path list = input.parent_path() / label.names_file;
  const bool is_listed = !is_standard_stream(input) && std::filesystem::is_regular_file(list);
  std::vector<std::string> names;
  if (is_listed) {
    TextLines lines(InputStream::open(list));
    for (auto line = lines.next(); line && std::ssize(names) <= label.classes; line = lines.next()) {
      if (!trim(*line).empty()) names.push_back(printable(normalize_name(*line)));
    }
    if (std::ssize(names) != label.classes) {
      throw Error(fmt::format("{} does not list the {} classes of {}", list.string(), label.classes, input_name(input)),
                  "put one name on each line, or move the list away");
    }
  }
  while (std::ssize(names) < label.classes) names.push_back(std::to_string(names.size()));
  const std::string which = label.bytes == 1 ? ""
                                             : fmt::format(" with its {} labels (--label {} takes the others)",
                                                           label.name, label.offset == 0 ? "fine" : "coarse");
  note(fmt::format("{}: read as {}{}; classes are {} {}", input_name(input), label.format(), which,
                   is_listed ? "named by" : "numbers, as it has beside it no", label.names_file));
  return names;
}

int64_t count_cifar_records(const File& file, const CifarLabel& label) {
  if (is_cifar_hundred(file) != (label.bytes == 2) && file.size() > 0) {
    throw Error(fmt::format("{} is not {}, as the first input is", file.name(), label.format()),
                "give inputs of one format");
  }
  if (file.size() % label.record_bytes() != 0) {
    throw Error(fmt::format("{} is cut short, or is not {}: it ends inside sample {}", file.name(), label.format(),
                            count_text(file.size() / label.record_bytes() + 1)),
                "download or copy it again; the binary version is needed, and not the Python one");
  }
  return file.size() / label.record_bytes();
}

}  // namespace

bool looks_like_cifar(Inputs& inputs) {
  constexpr double kLeastFit = 0.9;
  const std::string_view start = inputs.peek(0, kCifarPeekBytes);
  const bool is_text = std::ranges::none_of(start, [](char byte) { return static_cast<unsigned char>(byte) < '\t'; });
  if (is_text && is_utf8(start)) return false;
  // A few labels can be in range by chance, so a short file must also end with a record.
  const auto fits = [&](double fit, const CifarLabel& label) {
    const int64_t size = std::ssize(start);
    return fit >= kLeastFit && (size >= 4 * label.record_bytes() || size % label.record_bytes() == 0);
  };
  return fits(cifar_fit(start, kCifarTen), kCifarTen) || fits(cifar_hundred_fit(start), kCifarFine);
}

Schema read_cifar_samples(Inputs& inputs, SampleSink& sink) {
  Schema schema{{{.shape = {3, 32, 32}, .dtype = DType::U8}}};
  check_shape_is_like(inputs.name(0), schema.input().shape, inputs.options());
  TargetFiles files(inputs.options(), inputs.scratch());
  const bool has_own_labels = files.kind() == TargetKind::None;

  CifarLabel label = kCifarTen;
  std::vector<std::string> names;
  NameIndex classes;
  Bytes pixels;
  int64_t source = 0;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const File file = inputs.open_seekable(input);
    if (input == 0) label = choose_cifar_label(file, inputs.options());
    const int64_t records = count_cifar_records(file, label);
    if (input == 0 && has_own_labels) names = cifar_class_names(inputs.path(0), label);
    files.start_input(file.name(), records);
    if (input == 0) sink.start(has_own_labels ? TargetKind::Class : files.kind());
    schema.sources.push_back({file.name(), records});
    for (int64_t i = 0; i < records; ++i, ++source) {
      const Bytes record = file.read_at(i * label.record_bytes(), label.record_bytes());
      move_channels_last(ByteView(record).last(kCifarPixelBytes), 3, DType::U8, pixels);
      Sample sample{.source = source, .inputs = {pixels}};
      FirstSampleError faults;
      files.read(sample, faults);
      const int number = label.of(text_of(record));
      if (has_own_labels && number >= label.classes) {
        sink.reject(Error(fmt::format("{}, sample {}: its label is {}, and those of {} end at {}", file.name(),
                                      count_text(i + 1), number, label.format(), label.classes - 1),
                          "download or copy it again"));
        continue;
      }
      const int32_t own = has_own_labels ? classes.add(names[number]) : 0;
      if (has_own_labels) sample.target = bytes_of_value(own);
      faults.fault() ? sink.reject(*faults.fault()) : sink.add(sample);
    }
  }
  schema.targets = {TargetKind::Class, classes.names()};
  files.describe(schema);
  if (has_own_labels) schema.settings.label_name = label.name;
  return schema;
}

}  // namespace convoy
