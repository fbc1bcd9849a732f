#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "base/unicode.h"
#include "data/format/listed_array.h"
#include "ingest/array/array_roles.h"
#include "ingest/readers.h"
#include "ingest/sparse/coordinate_source.h"
#include "ingest/sparse/entry_sorter.h"
#include "ingest/targets/target_files.h"
#include "ingest/targets/weights.h"

namespace convoy {
namespace {

/// The events of one file. If the targets are in another array or file, an event is an index into them, and may have no
/// entries. Otherwise an event is a name.
class EventFile {
 public:
  EventFile(std::string name, CoordinateSource& source, const Shape& image, std::optional<int64_t> count,
            const Path& scratch, SampleSink& sink)
      : name_(std::move(name)), source_(source), image_(image), count_(count), sink_(sink), sorter_(scratch, sink) {
    int64_t lines = 0;
    for (CoordinateLine line; source.next(line); ++lines) take_line(line);
    if (lines == count_ && last_event_ >= 0 && last_event_ + 1 < lines) {
      throw Error(fmt::format("{} has a target for each of its {} entries, but its last event is {}", name_,
                              count_text(lines), last_event_),
                  "give one target for each event, not for each entry");
    }
  }

  int64_t count() const { return count_.value_or(std::ssize(names_.names())); }
  std::string name_of(int64_t event) const { return count_ ? std::to_string(event) : names_.names()[event]; }
  std::string place_of(int64_t event) const { return fmt::format("{}, event {}", name_, printable(name_of(event))); }
  /// CoordinateLine::targets of the event's lines. Empty if it has no line.
  std::span<const std::string> targets_of(int64_t event) const {
    return event < std::ssize(targets_) ? targets_[event] : std::span<const std::string>();
  }

  void drain(EntrySorter::Take take) {
    sorter_.drain(count(), take, [&](int64_t event, const FoundEntry& first, const FoundEntry& second) {
      const int64_t pixel = first.place / image_[0];
      return Error(
          fmt::format("{}, {}: row {}, column {} is also at {}", place_of(event), source_.origin_text(second.origin),
                      pixel / image_[2], pixel % image_[2], source_.origin_text(first.origin)),
          "give each event a name of its own, and each of its pixels once, with the sum of its values");
    });
  }

 private:
  void take_line(const CoordinateLine& line) {
    if (line.problem) return sink_.reject(*line.problem);
    std::optional<int64_t> event;
    try {
      event = event_of(line);
      keep_targets(*event, line);
      last_event_ = std::max(last_event_, *event);
      if (line.is_blank) return;
      const uint32_t row = checked_index(line.numbers[kRow], image_[1], "row");
      const uint32_t column = checked_index(line.numbers[kColumn], image_[2], "column");
      const int64_t place =
          (row * image_[2] + column) * image_[0] + checked_index(line.numbers[kChannel], image_[0], "channel");
      sorter_.add(*event, {line.origin, static_cast<uint32_t>(place), checked_value(line.numbers[kValue])});
    } catch (const BadSample& fault) {
      const Error problem =
          fault.at(fmt::format("{}, {}", event ? place_of(*event) : name_, source_.origin_text(line.origin)));
      event ? sorter_.reject(*event, problem) : sink_.reject(problem);
    }
  }

  int64_t event_of(const CoordinateLine& line) {
    const double number = line.numbers[kEvent];
    if (count_) {
      if (number >= 0 && number < static_cast<double>(*count_) && number == std::floor(number))
        return std::llround(number);
      throw BadSample(fmt::format("its event is {}, and there are targets for the events 0 to {}",
                                  line.event.empty() ? fmt::format("{}", number) : in_quotes(line.event), *count_ - 1),
                      "number the events from 0, in the order of their targets");
    }
    if (line.event.empty() && !std::isfinite(number)) throw BadSample("it has no event", "give every line one");
    if (line.event.empty() && std::abs(number) >= 0x1p53)
      throw BadSample("its event has too many digits to be told from others", "number the events from 0");
    return names_.add(line.event.empty() ? fmt::format("{}", number + 0.0) : line.event);
  }

  void keep_targets(int64_t event, const CoordinateLine& line) {
    if (line.targets.empty()) return;
    if (event >= std::ssize(targets_)) targets_.resize(event + 1);
    if (targets_[event].empty()) targets_[event] = line.targets;
    if (line.targets != targets_[event]) {
      sorter_.reject(event, Error(fmt::format("{}, {}: its target is {}, and was {} before", place_of(event),
                                              source_.origin_text(line.origin), in_quotes(list_text(line.targets)),
                                              in_quotes(list_text(targets_[event]))),
                                  "give all the lines of an event the same"));
    }
  }

  std::string name_;
  CoordinateSource& source_;
  Shape image_;
  std::optional<int64_t> count_;
  SampleSink& sink_;
  EntrySorter sorter_;
  int64_t last_event_ = -1;
  NameIndex names_;
  std::vector<std::vector<std::string>> targets_;
};

class CoordinateSamples {
 public:
  CoordinateSamples(Inputs& inputs, SampleSink& sink)
      : inputs_(inputs), options_(inputs.options()), sink_(sink), files_(options_, inputs.scratch()) {
    schema_.input().shape = options_.coordinates.value();
    schema_.check();
    check_shape_is_like(inputs.name(0), schema_.input().shape, options_);
  }

  void read_table(size_t input) {
    const std::unique_ptr<CoordinateSource> source = open_coordinate_table(inputs_, input);
    read_events(input, *source, source->own_targets(), std::nullopt, nullptr);
  }

  void read_array(size_t input) {
    read_events(input, *open_coordinate_array(ArrayReader::open(inputs_, input), options_), {}, std::nullopt, nullptr);
  }

  void read_bundle(size_t input, const ArrayBundle& bundle) {
    const std::unique_ptr<CoordinateSource> source = open_coordinate_bundle(bundle, options_, inputs_.scratch());
    ArrayRoles roles = named_array_roles(bundle, options_);
    roles.inputs = {"the coordinates"};
    roles.id.clear();
    const std::vector<std::string> names = roles.companions();
    if (names.empty()) return read_events(input, *source, {}, std::nullopt, nullptr);
    const Shape rows = bundle.open(names[0], inputs_.scratch()).shape();
    const int64_t count = rows.empty() ? 1 : rows[0];
    CompanionArrays companions(bundle, roles, {count, schema_.input().shape}, inputs_);
    schema_.settings.weight_name = roles.weight;
    read_events(input, *source, companions.columns(), count, &companions);
  }

  Schema finish() {
    if (own_.kind == TargetKind::Class) schema_.settings.label_name = own_.names[0];
    schema_.targets = own_.kind == TargetKind::Class ? Targets{own_.kind, classes_.names()} : own_;
    if (labels_) labels_->describe(schema_);
    files_.describe(schema_);
    return schema_;
  }

 private:
  /// `own` are the columns of targets that the input holds: in its lines, or in `companions`, with `count` rows.
  void read_events(size_t input, CoordinateSource& source, const Targets& own, std::optional<int64_t> count,
                   CompanionArrays* companions) {
    const std::string name = inputs_.name(input);
    if (count) files_.start_input(name, *count);
    if (!count) count = files_.start_counted_input(name);
    if (input == 0) start(source, own, count.has_value());
    if (own != own_ || (companions == nullptr && source.weight_name() != schema_.settings.weight_name))
      throw Error(fmt::format("{} has other targets than {}", name, inputs_.name(0)), "give every file the same");
    EventFile events(name, source, schema_.input().shape, count, inputs_.scratch(), sink_);
    schema_.sources.push_back({name, events.count()});
    events.drain([&](int64_t event, std::optional<ByteView> list) {
      Sample sample{.source = next_source_++};
      FirstSampleError faults;
      files_.read(sample, faults);
      if (companions != nullptr) {
        companions->read(sample, classes_, labels_, faults);
      } else {
        faults.attempt([&] { read_own_cells(events, event, sample); });
      }
      if (!list) return;
      if (faults.fault()) return sink_.reject(*faults.fault());
      const std::string id = (inputs_.size() > 1 ? name + ':' : "") + events.name_of(event);
      sample.id = id;
      sample.inputs[0] = stored_form(*list);
      sink_.add(sample);
    });
  }

  void start(const CoordinateSource& source, const Targets& own, bool is_counted) {
    if (!is_counted && !options_.weight_files.empty()) {
      throw usage_error("with --coordinates, --weight-file needs the targets in a file or an array",
                        "put the weights in a column, and name it with --weight");
    }
    own_ = own;
    if (own.kind == TargetKind::Labels) labels_.emplace(own.names, options_);
    if (schema_.settings.weight_name.empty()) schema_.settings.weight_name = source.weight_name();
    sink_.start(own.kind == TargetKind::None ? files_.kind() : own.kind);
  }

  void read_own_cells(const EventFile& events, int64_t event, Sample& sample) {
    const std::span<const std::string> cells = events.targets_of(event);
    const auto read_weight_and_labels = [&] {
      if (!schema_.settings.weight_name.empty())
        sample.weight = parse_weight(cells.empty() ? "" : cells.back(), syntax_);
      const auto cell = [&](size_t i) -> std::string_view { return cells[i]; };
      if (labels_) sample.target = labels_->target(parse_labels(own_.names, cell, syntax_));
    };
    read_at_place(read_weight_and_labels, [&] { return events.place_of(event); });
    if (own_.kind != TargetKind::None && !labels_) sample.target = own_target(events, event);
  }

  ByteView own_target(const EventFile& events, int64_t event) {
    target_.clear();
    for (const std::string& text : events.targets_of(event).first(own_.names.size())) {
      const std::optional<double> number = parse_number(text);
      if (own_.kind == TargetKind::Class ? text.empty() : !number)
        throw BadSample(events.place_of(event) + ": its target is missing", "give every event one");
      if (own_.kind == TargetKind::Class)
        append_value(target_, add_class(classes_, normalize_name(text), inputs_.name(0)));
      if (own_.kind == TargetKind::Numbers) append_value(target_, *number);
    }
    return target_;
  }

  /// Expands the list to a dense image unless the list is the shorter of the two.
  ByteView stored_form(ByteView list) {
    schema_.input().has_lists = true;
    const ArrayStorage storage(schema_.input());
    return storage.is_list(list) ? list : storage.expand(list, whole_);
  }

  Inputs& inputs_;
  const ShardOptions& options_;
  SampleSink& sink_;
  TargetFiles files_;
  Schema schema_;
  Targets own_;
  NameIndex classes_;
  std::optional<LabelIndex> labels_;
  CellSyntax syntax_;
  int64_t next_source_ = 0;
  Bytes target_;
  Bytes whole_;
};

}  // namespace

Schema read_coordinate_samples(Format format, Inputs& inputs, SampleSink& sink) {
  const ShardOptions& options = inputs.options();
  const bool is_table = is_table_format(format);
  if (!options.group.empty() || options.has_layouts() || !options.categorical.empty() || !options.numeric.empty() ||
      (!is_table && !options.id.empty()))
    throw usage_error(
        "--coordinates cannot go with --group, --layout, --categorical or --numeric, nor for arrays with --id",
        "leave that out");
  if (options.arrays.size() > 1) throw usage_error("--coordinates takes one --array", "name the list of pixels");
  CoordinateSamples samples(inputs, sink);
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (is_bundle(format)) {
      samples.read_bundle(input, *open_bundle(format, inputs, input));
    } else {
      is_table ? samples.read_table(input) : samples.read_array(input);
    }
  }
  return samples.finish();
}

}  // namespace convoy
