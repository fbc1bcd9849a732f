#include "ingest/table/chunk_parser.h"

#include <fmt/format.h>

#include <limits>

#include "base/text.h"
#include "ingest/bad_sample.h"
#include "ingest/targets/labels.h"
#include "ingest/targets/weights.h"
#include "ingest/text/text_tokenizer.h"

namespace convoy {
namespace {

constexpr double kMissingCell = std::numeric_limits<double>::quiet_NaN();

/// The distinct words of all the fields of a chunk, in one open hash table: a map for each field would be too heavy
/// for wide tables.
class ChunkWords {
 public:
  explicit ChunkWords(std::vector<TableChunk::Word>& words) : words_(words) { words_.clear(); }

  /// The word's index, or -1.
  int32_t find(uint32_t field, std::string_view text) const { return slots_[slot_of(field, text)]; }

  /// The word must be new.
  int32_t add(uint32_t field, std::string_view text, int64_t line) {
    if (4 * words_.size() >= slots_.size()) {
      slots_.assign(4 * slots_.size(), -1);
      for (size_t i = 0; i < words_.size(); ++i)
        slots_[slot_of(words_[i].field, words_[i].text)] = static_cast<int32_t>(i);
    }
    const auto index = static_cast<int32_t>(words_.size());
    slots_[slot_of(field, text)] = index;
    words_.push_back({field, 0, line, std::string(text)});
    return index;
  }

 private:
  size_t slot_of(uint32_t field, std::string_view text) const {
    const size_t mask = slots_.size() - 1;
    size_t slot = (std::hash<std::string_view>()(text) + size_t{field} * 0x9e3779b1) & mask;
    while (slots_[slot] >= 0 && (words_[slots_[slot]].field != field || words_[slots_[slot]].text != text))
      slot = (slot + 1) & mask;
    return slot;
  }

  std::vector<TableChunk::Word>& words_;
  std::vector<int32_t> slots_ = std::vector<int32_t>(1024, -1);
};

/// The error for a word where `field` needs a number or a date. It names no file or line.
Error stray_word_error(const Field& field, std::string_view word, const CellSyntax& syntax) {
  const std::string name = in_quotes(field.name);
  const std::string text = in_quotes(word);
  std::string kind = field.unit.empty() ? "numbers" : "numbers in " + printable(field.unit);
  if (field.has_dates()) kind = field.type == FieldType::Date ? "dates" : "times of day";
  const std::string message = fmt::format("the column {} is of {}, but has {}", name, kind, text);
  if (loose_column_name(word) == loose_column_name(field.name))
    return Error(message, "remove this second header, or give the tables as separate inputs");

  if (const std::optional<ParsedDate> date = DateParser(field.dates).parse(word);
      date && field.dates.has_zones && date->has_zone != *field.dates.has_zones) {
    return Error(fmt::format("the time {} in the column {} has {} zone, unlike those of --like", text, name,
                             date->has_zone ? "a" : "no"),
                 date->has_zone ? "write it as the clock showed it, without the offset"
                                : "add its offset, as in +01:00, or Z for UTC");
  }
  std::string hint = fmt::format("correct it, or pass --missing {} if it means that there is no value", text);
  if (field.has_dates() && syntax.is_number(word)) {
    hint =
        "if it is a spreadsheet's count of days, format the column as dates and save the file again; or say how it is "
        "written with --date-format";
  } else if (field.has_dates()) {
    hint += ", or say how it is written with --date-format";
  } else if (syntax.needs_other_decimal(word)) {
    hint = fmt::format("the decimal mark was taken to be \"{}\": use one throughout, or say which with --decimal",
                       syntax.decimal());
  } else if (syntax.quantity(word)) {
    hint = field.unit.empty() ? "remove the unit, and write the whole column in one"
                              : "write the whole column in one unit";
  }
  if (field.type == FieldType::Target) return Error(message, hint + "; to predict a class, use --label");
  if (!field.is_inferred) return Error(message, hint);
  return Error(message, fmt::format("{}; if the column is not of {}, pass --categorical {} or --drop {}", hint,
                                    field.has_dates() ? kind : "numbers", name, name));
}

/// Whether `letter` is a digit, a point, a minus or a slash. A number with these at both ends has no currency sign.
bool is_plain_end(char letter) { return letter >= '-' && letter <= '9'; }

class ChunkParser {
 public:
  ChunkParser(TableChunk& chunk, const CellSyntax& syntax, const TablePlan& plan, const TableBinding& binding,
              const std::vector<bool>& ignored)
      : chunk_(chunk),
        syntax_(syntax),
        plan_(plan),
        binding_(binding),
        words_(chunk.words),
        values_(plan.fields.size(), kMissingCell) {
    if (plan.tokenizer != nullptr) tokenizer_.emplace(*plan.tokenizer);
    chunk.dates.clear();
    for (uint32_t i = 0; i < plan.fields.size(); ++i) {
      const FieldType type = plan.fields[i].type;
      if (ignored[i]) continue;
      if (type == FieldType::Label) label_ = i;
      if (type == FieldType::Unknown) {
        unknown_fields_.push_back(i);
      } else if (plan.fields[i].has_dates()) {
        chunk.dates.push_back({i});
        date_parsers_.emplace_back(plan.fields[i].dates);
      } else {
        (type == FieldType::Number || type == FieldType::Target ? number_fields_ : word_fields_).push_back(i);
      }
    }
  }

  void parse() {
    RowBlock& block = chunk_.block;
    block.bad_rows.clear();
    block.values.clear();
    block.texts.clear();
    chunk_.problems.clear();
    chunk_.tallies.assign(plan_.fields.size(), {});
    for (block.rows = 0; chunk_.batch->next(row_); ++block.rows) {
      const std::optional<Error> problem = row_.problem ? row_.problem : check_row();
      if (!problem) {
        take_row();
        continue;
      }
      block.bad_rows.push_back(static_cast<int32_t>(block.rows));
      if (row_.is_fatal || chunk_.problems.size() < kMostExplainedRows)
        chunk_.problems.push_back({row_.line, *problem, row_.is_fatal});
      if (row_.is_fatal) return;
    }
    chunk_.lines = chunk_.batch->lines();
  }

 private:
  std::string_view cell(uint32_t field) const { return row_.cells[binding_.fields[field]]; }

  /// The number that the format stores for the cell, or NaN if the cell is text.
  double stored_number(uint32_t field) const {
    return row_.numbers.empty() ? kMissingCell : row_.numbers[binding_.fields[field]];
  }

  /// Parses the cells that can make the row bad. This comes first, so that a bad row does not affect the types.
  std::optional<Error> check_row() {
    if (label_ && syntax_.is_missing(cell(*label_))) return missing_error("label", plan_.fields[*label_].name);
    if (binding_.group && syntax_.is_missing(row_.cells[*binding_.group])) return missing_error("group", plan_.group);
    for (const uint32_t field : number_fields_) {
      if (!read_number(field)) return stray_word_error(plan_.fields[field], cell(field), syntax_);
      if (std::isnan(values_[field]) && !plan_.fields[field].is_feature())
        return missing_error("target", plan_.fields[field].name);
    }
    for (size_t i = 0; i < date_parsers_.size(); ++i) {
      const uint32_t field = chunk_.dates[i].field;
      if (!read_date(date_parsers_[i], chunk_.dates[i]))
        return stray_word_error(plan_.fields[field], cell(field), syntax_);
    }
    if (std::optional<Error> problem = tokenizer_ ? read_tokens() : std::nullopt) return problem;
    return binding_.weight || !binding_.labels.empty() ? read_weight_and_labels() : std::nullopt;
  }

  std::optional<Error> read_tokens() {
    const std::vector<size_t>& columns = binding_.texts;
    try {
      tokens_ = tokenizer_.value().row_of(row_.cells[columns[0]],
                                          columns.size() > 1 ? std::optional(row_.cells[columns[1]]) : std::nullopt);
    } catch (const BadSample& fault) {
      return fault;
    }
    return std::nullopt;
  }

  std::optional<Error> read_weight_and_labels() {
    try {
      if (const std::optional<size_t> column = binding_.weight) {
        const double stored = row_.numbers.empty() ? kMissingCell : row_.numbers[*column];
        weight_ = std::isnan(stored) ? parse_weight(row_.cells[*column], syntax_)
                                     : checked_weight(syntax_.is_missing(stored) ? kMissingCell : stored);
      }
      const auto label_cell = [&](size_t i) { return row_.cells[binding_.labels[i]]; };
      if (!binding_.labels.empty()) labels_ = parse_labels(plan_.labels, label_cell, syntax_);
    } catch (const BadSample& fault) {
      return Error(fault.what(), fault.hint() + (plan_.follows_like ? "; or --drop the column to do without it" : ""));
    }
    return std::nullopt;
  }

  /// Returns false for a word.
  bool read_number(uint32_t field) {
    double& value = values_[field];
    if (value = stored_number(field); !std::isnan(value)) {
      if (syntax_.is_missing(value)) value = kMissingCell;
      return true;
    }
    value = syntax_.number(cell(field));
    if (!std::isnan(value) || syntax_.is_missing(cell(field))) return true;
    const std::optional<Quantity> quantity = syntax_.quantity(cell(field));
    if (!quantity || quantity->unit != plan_.fields[field].unit) return syntax_.is_missing_number(cell(field));
    value = quantity->value;
    return true;
  }

  /// Returns false for anything but a date, or a time of day, as the field needs.
  bool read_date(DateParser& parser, DateTally& tally) {
    const std::string_view text = cell(tally.field);
    values_[tally.field] = kMissingCell;
    if (syntax_.is_missing(text)) return true;
    const std::optional<ParsedDate> date = parser.parse(text);
    if (!date) return syntax_.is_missing_number(text);
    if ((date->kind == TimeKind::Time) != (plan_.fields[tally.field].type == FieldType::Time)) return false;
    const std::optional<bool>& has_zones = plan_.fields[tally.field].dates.has_zones;
    if (has_zones && (*has_zones ? !date->has_zone : date->has_offset)) return false;
    values_[tally.field] = date->seconds;
    tally.has_zones |= date->has_zone;
    tally.has_short_years |= date->has_short_year;
    tally.has_times |= date->kind == TimeKind::DateTime;
    if (tally.format < 0) tally.format = date->format;
    if (date->is_ambiguous || date->shown != DateOrder::Unknown) {
      DateTally::Example& example = date->is_ambiguous
                                        ? tally.ambiguous
                                        : (date->shown == DateOrder::DayFirst ? tally.day_first : tally.month_first);
      if (example.text.empty()) example = {row_.line, std::string(text)};
    }
    return true;
  }

  Error missing_error(std::string_view role, const std::string& name) const {
    const bool may_drop = (plan_.follows_like || tokenizer_) && role != "group";
    return Error(fmt::format("the {}, {}, is missing", role, in_quotes(name)),
                 may_drop ? "fill it in, or --drop the column to predict without it" : "fill it in");
  }

  void take_row() {
    const auto tally_number = [&](uint32_t field) {
      if (!std::isnan(values_[field])) chunk_.tallies[field].add(values_[field]);
    };
    for (const uint32_t field : number_fields_) tally_number(field);
    for (const DateTally& dates : chunk_.dates) tally_number(dates.field);
    for (const uint32_t field : unknown_fields_) values_[field] = read_unknown(field);
    for (const uint32_t field : word_fields_) values_[field] = read_word(field, words_.find(field, cell(field)));
    chunk_.block.values.insert(chunk_.block.values.end(), values_.begin(), values_.end());
    chunk_.last_good_line = row_.line;
    if (tokenizer_) add_text(text_of(tokens_));
    if (binding_.weight) add_text(text_of(bytes_of_value(weight_)));
    if (!binding_.labels.empty()) add_text(labels_);
    if (binding_.id) add_text(row_.cells[*binding_.id]);
    if (binding_.group) add_text(syntax_.name(row_.cells[*binding_.group]));
  }

  double read_unknown(uint32_t field) {
    FieldTally& tally = chunk_.tallies[field];
    double value = stored_number(field);
    if (std::isnan(value)) {
      const std::string_view text = cell(field);
      if (tally.words > tally.numbers) {
        if (const int32_t known = words_.find(field, text); known >= 0) return read_word(field, known);
      }
      value = syntax_.number(text);
      if (std::isnan(value)) return read_word(field, words_.find(field, text));
      if (!is_plain_end(text.front()) || !is_plain_end(text.back())) [[unlikely]]
        tally.currencies |= currency_of(text);
    } else if (syntax_.is_missing(value)) {
      return kMissingCell;
    }
    tally.add(value);
    return value;
  }

  /// `index` is what find() gave for the field's cell.
  double read_word(uint32_t field, int32_t index) {
    if (index < 0 && syntax_.is_missing(cell(field))) return kMissingCell;
    if (index < 0) index = words_.add(field, cell(field), row_.line);
    ++chunk_.words[index].count;
    ++chunk_.tallies[field].words;
    return index;
  }

  void add_text(std::string_view text) {
    append_value(chunk_.block.texts, static_cast<uint32_t>(text.size()));
    append(chunk_.block.texts, bytes_of(text));
  }

  TableChunk& chunk_;
  const CellSyntax& syntax_;
  const TablePlan& plan_;
  const TableBinding& binding_;
  ChunkWords words_;
  std::vector<uint32_t> unknown_fields_;
  std::vector<uint32_t> number_fields_;
  std::vector<uint32_t> word_fields_;
  std::vector<DateParser> date_parsers_;  // one for each of the chunk's DateTally
  std::optional<uint32_t> label_;
  SourceRow row_;
  std::vector<double> values_;
  double weight_ = 1;
  std::string labels_;
  std::optional<TextTokenizer::Worker> tokenizer_;
  ByteView tokens_;
};

}  // namespace

void FieldTally::add_while_whole(double number) {
  constexpr double kAlwaysWhole = 0x1p53;
  // Without SSE4, floor() would be a function call.
  is_whole = std::abs(number) >= kAlwaysWhole || number == static_cast<double>(static_cast<int64_t>(number));
  rises = rises && (numbers == 0 || number > last);
  is_compact_dates = is_compact_dates && is_compact_date(number);
}

void FieldTally::merge(const FieldTally& later) {
  words += later.words;
  if (later.numbers == 0) return;
  rises = rises && later.rises && (numbers == 0 || later.range.least > last);
  currencies |= later.currencies;
  is_whole = is_whole && later.is_whole;
  is_compact_dates = is_compact_dates && later.is_compact_dates;
  numbers += later.numbers;
  range.add(later.range.least);
  range.add(later.range.most);
  sum += later.sum;
  last = later.last;
}

void parse_chunk(TableChunk& chunk, const CellSyntax& syntax, const TablePlan& plan, const TableBinding& binding,
                 const std::vector<bool>& ignored) {
  ChunkParser(chunk, syntax, plan, binding, ignored).parse();
}

}  // namespace convoy
