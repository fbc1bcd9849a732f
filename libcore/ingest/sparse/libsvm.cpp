// Whether labels are classes is known only after the last line, so the rows wait in a temporary file.

#include "ingest/sparse/libsvm.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/io/console.h"
#include "base/text.h"
#include "ingest/io/text_stream.h"
#include "ingest/sparse/libsvm_line.h"
#include "ingest/targets/target_files.h"

namespace convoy {
namespace {

constexpr size_t kLibsvmSpoolBytes = size_t{1} << 20;

/// Precedes a row's labels, which are doubles, and its input in the temporary file.
struct SpooledLibsvmRow {
  int64_t line;
  int64_t labels;
  int64_t bytes;  ///< the size of the input, or -1 if the row was rejected
};

std::string libsvm_place(const std::string& file, int64_t line) {
  return fmt::format("{}, line {}", file, count_text(line));
}

class LibsvmSamples {
 public:
  LibsvmSamples(Inputs& inputs, SampleSink& sink)
      : inputs_(inputs), options_(inputs.options()), sink_(sink), files_(options_, inputs.scratch()) {
    schema_.input().kind = InputKind::Sparse;
  }

  Schema read() {
    File spool = File::temporary(inputs_.scratch());
    for (size_t input = 0; input < inputs_.size(); ++input) parse_input(input, spool);
    spool.rewind();
    settle_columns();
    settle_targets();
    InputStream rows = InputStream::of_file(std::move(spool));
    for (const Source& source : schema_.sources) deliver(source, rows);
    if (has_target_files_) {
      files_.describe(schema_);
    } else if (labels_) {
      labels_->describe(schema_);
    } else if (schema_.targets.kind == TargetKind::Class) {
      schema_.targets.names = classes_.names();
    }
    return schema_;
  }

 private:
  bool is_like(TargetKind kind) const { return options_.like && options_.like->targets.kind == kind; }
  bool wants_numbers() const {
    return !options_.regress.empty() || (is_like(TargetKind::Numbers) && options_.labels.empty());
  }

  void parse_input(size_t input, File& spool) {
    TextLines lines(inputs_.open(input), inputs_.options().encoding);
    LibsvmLine row;
    Bytes pending;
    int64_t rows = 0;
    int64_t blanks = 0;
    while (const std::optional<std::string_view> line = lines.next()) {
      try {
        if (!row.parse(*line)) {
          blanks += trim(*line).empty() ? 1 : 0;
          continue;
        }
        keep(row, lines, pending);
      } catch (const BadSample& fault) {
        sink_.reject(fault.at(libsvm_place(lines.name(), lines.number())));
        append_value(pending, SpooledLibsvmRow{lines.number(), 0, -1});
      }
      ++rows;
      inner_blanks_ += std::exchange(blanks, 0);
      if (pending.size() < kLibsvmSpoolBytes) continue;
      spool.write(pending);
      pending.clear();
    }
    spool.write(pending);
    schema_.sources.push_back({lines.name(), rows});
  }

  void keep(const LibsvmLine& row, const TextLines& lines, Bytes& pending) {
    if (row.has_list && wants_numbers()) {
      throw BadSample("it has several labels, and not one number to predict",
                      "write the number with a decimal point, or leave out --regress");
    }
    append_value(pending, SpooledLibsvmRow{lines.number(), std::ssize(row.labels), 8 * std::ssize(row.entries)});
    append(pending, std::as_bytes(std::span(row.labels)));
    for (const LibsvmLine::Entry& entry : row.entries) append_value(pending, entry.index);
    for (const LibsvmLine::Entry& entry : row.entries) append_value(pending, entry.value);
    has_rows_ = true;
    has_labels_ |= !row.labels.empty();
    if (row.has_list && list_place_.empty()) list_place_ = libsvm_place(lines.name(), lines.number());
    if (!row.labels.empty() && row.labels[0] != std::floor(row.labels[0]) && fraction_.empty()) {
      fraction_ = fmt::format("{}: the label {} is not a whole number", libsvm_place(lines.name(), lines.number()),
                              row.labels[0]);
    }
    if (row.entries.empty()) return;
    last_index_ = std::max<int64_t>(last_index_, row.entries.back().index);
    if (row.entries[0].index == 0 && zero_place_.empty()) zero_place_ = libsvm_place(lines.name(), lines.number());
  }

  void settle_columns() {
    if (options_.like) {
      schema_.input().first_index = options_.like->input().first_index;
      last_index_ = std::max(last_index_, schema_.input().first_index + options_.like->input().channels() - 1);
    }
    if (!zero_place_.empty()) {
      note(fmt::format("{} has the index 0, so columns are counted from 0", zero_place_));
      schema_.input().first_index = 0;
    }
    if (last_index_ < 0 && has_rows_) {
      throw Error(fmt::format("{} has labels, but no index:value on any line", inputs_.name(0)),
                  "check that it is the file you meant");
    }
    schema_.input().shape = {last_index_ - schema_.input().first_index + 1};
  }

  void settle_targets() {
    has_target_files_ = files_.kind() != TargetKind::None;
    const bool are_several =
        !list_place_.empty() || !options_.labels.empty() || (is_like(TargetKind::Labels) && !wants_numbers());
    if ((!has_labels_ || are_several) && inner_blanks_ > 0) {
      warn(fmt::format("{}: ignored {}; write a row of zeros as 1:0", inputs_.name(0),
                       count_text(inner_blanks_, "blank line")));
    }
    if (has_target_files_ && has_labels_) note(fmt::format("{}: its own labels are not used", inputs_.name(0)));
    if (!has_labels_ && has_rows_ && (!options_.regress.empty() || !options_.labels.empty())) {
      throw Error(fmt::format("{} has no labels for {}", inputs_.name(0), are_several ? "--labels" : "--regress"),
                  "start each line with its number");
    }
    if (has_target_files_ || !has_labels_) return;
    if (are_several) {
      if (!list_place_.empty())
        note(fmt::format("{} has several labels, so any line may have several, or none", list_place_));
      schema_.targets.kind = TargetKind::Labels;
      labels_.emplace(options_.labels.empty() ? std::vector<std::string>{"labels"} : std::vector{options_.labels[0]},
                      options_, true);
      return;
    }

    const bool like_numbers = is_like(TargetKind::Numbers);
    if (options_.regress.empty() && !like_numbers && fraction_.empty()) {
      note(fmt::format("{}: the labels are whole numbers, so they are classes; --regress NAME predicts them as numbers",
                       inputs_.name(0)));
      schema_.targets.kind = TargetKind::Class;
      return;
    }
    schema_.targets = {TargetKind::Numbers, options_.regress};
    if (!options_.regress.empty()) return;
    schema_.targets.names = {like_numbers && options_.like->targets.outputs() == 1 ? options_.like->targets.names[0]
                                                                                   : "target"};
    note(
        fmt::format("{}, so the labels are a number to predict", like_numbers ? "--like predicts numbers" : fraction_));
  }

  void deliver(const Source& source, InputStream& rows) {
    files_.start_input(source.name, source.rows);
    if (&source == schema_.sources.data()) sink_.start(has_target_files_ ? files_.kind() : schema_.targets.kind);
    Bytes labels;
    Bytes input;
    for (int64_t i = 0; i < source.rows; ++i, ++next_source_) {
      ensure(rows.read_exactly(input, sizeof(SpooledLibsvmRow)), "every row was spooled");
      const auto row = load<SpooledLibsvmRow>(input.data());
      ensure(rows.read_exactly(labels, 8 * row.labels) && rows.read_exactly(input, std::max<int64_t>(0, row.bytes)),
             "every row was spooled whole");
      Sample sample{.source = next_source_, .inputs = {input}};
      FirstSampleError faults;
      files_.read(sample, faults);
      if (row.bytes < 0) continue;
      if (!has_target_files_ && has_labels_)
        faults.attempt([&] {
          sample.target = labels_ ? own_labels(row, labels, source.name) : own_target(row, labels, source.name);
        });
      if (faults.fault()) {
        sink_.reject(*faults.fault());
      } else {
        sink_.add(sample);
      }
    }
  }

  ByteView own_labels(const SpooledLibsvmRow& row, ByteView labels, const std::string& file) {
    std::string names;
    for (int64_t i = 0; i < row.labels; ++i) {
      const double label = load_number(labels, DType::F64, i);
      if (label != std::floor(label)) {
        throw BadSample(fmt::format("{}: the label {} is not a whole number", libsvm_place(file, row.line), label),
                        "write several labels as in 1,3, and a number to predict with a decimal point on every line");
      }
      names += fmt::format("{:.0f};", label + 0.0);
    }
    return labels_.value().target(names);
  }

  ByteView own_target(const SpooledLibsvmRow& row, ByteView labels, const std::string& file) {
    if (row.labels == 0) {
      throw BadSample(libsvm_place(file, row.line) + ": it has no label, and other lines do",
                      "label every line, or none; if a line may have any number of labels, pass --labels NAME");
    }
    if (schema_.targets.kind == TargetKind::Numbers) return labels;
    label_ = add_class(classes_, fmt::format("{:.0f}", load<double>(labels.data()) + 0.0), file);  // -0 becomes 0
    return bytes_of_value(label_);
  }

  Inputs& inputs_;
  const ShardOptions& options_;
  SampleSink& sink_;
  TargetFiles files_;
  Schema schema_;

  // What parsing finds
  bool has_rows_ = false;
  bool has_labels_ = false;
  int64_t last_index_ = -1;
  int64_t inner_blanks_ = 0;
  std::string zero_place_;  // the file and line of the first index 0
  std::string list_place_;  // likewise, of the first list of labels
  std::string fraction_;    // describes the first label that is not whole

  bool has_target_files_ = false;
  NameIndex classes_;
  std::optional<LabelIndex> labels_;
  int32_t label_ = 0;
  int64_t next_source_ = 0;
};

}  // namespace

Schema read_libsvm_samples(Inputs& inputs, SampleSink& sink) {
  const ShardOptions& options = inputs.options();
  if (options.regress.size() > 1 || (!options.regress.empty() && options.regress[0].find(',') != std::string::npos)) {
    throw usage_error("a LIBSVM line has one number to predict, and --regress names several", "give it one name");
  }
  if (options.like && options.like->input().kind != InputKind::Sparse) {
    throw Error(fmt::format("{} has sparse rows, but --like has {}", inputs.name(0), options.like->describe()),
                "give --like a data set or a model that came from LIBSVM files");
  }
  return LibsvmSamples(inputs, sink).read();
}

}  // namespace convoy
