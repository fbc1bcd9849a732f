#include "ingest/table/chunk_parser.h"

#include <fmt/format.h>

#include <limits>

#include "base/encoding.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr float kMissingCell = std::numeric_limits<float>::quiet_NaN();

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

class ChunkParser {
 public:
  ChunkParser(TableChunk& chunk, const TableFile& file, const TablePlan& plan, const TableBinding& binding,
              const std::vector<bool>& ignored)
      : chunk_(chunk),
        file_(file),
        syntax_(file.syntax()),
        plan_(plan),
        binding_(binding),
        scanner_(chunk.text, file.delimiter()),
        words_(chunk.words),
        row_(plan.fields.size(), kMissingCell) {
    for (uint32_t i = 0; i < plan.fields.size(); ++i) {
      const FieldType type = plan.fields[i].type;
      if (ignored[i]) continue;
      if (type == FieldType::Label) label_ = i;
      if (type == FieldType::Unknown) {
        unknown_fields_.push_back(i);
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
    for (block.rows = 0; scanner_.next(cells_); ++block.rows) {
      std::optional<Error> problem = file_.row_problem(scanner_, cells_);
      if (!problem) problem = check_row();
      if (!problem) {
        take_row();
        continue;
      }
      block.bad_rows.push_back(static_cast<int32_t>(block.rows));
      const bool is_fatal = TableFile::is_beyond_skipping(scanner_);
      if (is_fatal || chunk_.problems.size() < kMostExplainedRows)
        chunk_.problems.push_back({scanner_.row_line(), *problem, is_fatal});
      if (is_fatal) return;
    }
    chunk_.lines = scanner_.lines();
  }

 private:
  std::string_view cell(uint32_t field) const { return cells_[binding_.fields[field]]; }

  /// Reads all that can make the row bad. It comes first, so that a bad row has no say in the types.
  std::optional<Error> check_row() {
    if (label_ && syntax_.is_missing(cell(*label_))) return missing_error("label", plan_.fields[*label_].name);
    if (binding_.group && syntax_.is_missing(cells_[*binding_.group])) return missing_error("group", plan_.group);
    for (const uint32_t field : number_fields_) {
      row_[field] = static_cast<float>(syntax_.number(cell(field)));
      if (!std::isnan(row_[field])) continue;
      if (!syntax_.is_missing(cell(field))) return stray_word_error(plan_.fields[field], cell(field), syntax_);
      if (!plan_.fields[field].is_feature()) return missing_error("target", plan_.fields[field].name);
    }
    return std::nullopt;
  }

  Error missing_error(std::string_view role, const std::string& name) const {
    const bool may_drop = plan_.follows_like && role != "group";
    return Error(fmt::format("the {}, {}, is missing", role, in_quotes(name)),
                 may_drop ? "fill it in, or --drop the column to predict without it" : "fill it in");
  }

  void take_row() {
    for (const uint32_t field : number_fields_) chunk_.tallies[field].numbers += std::isnan(row_[field]) ? 0 : 1;
    for (const uint32_t field : unknown_fields_) row_[field] = read_unknown(field);
    for (const uint32_t field : word_fields_) row_[field] = read_word(field, words_.find(field, cell(field)));
    chunk_.block.values.insert(chunk_.block.values.end(), row_.begin(), row_.end());
    if (binding_.id) add_text(to_utf8(cells_[*binding_.id]));
    if (binding_.group) add_text(syntax_.name(cells_[*binding_.group]));
  }

  float read_unknown(uint32_t field) {
    FieldTally& tally = chunk_.tallies[field];
    const std::string_view text = cell(field);
    if (tally.words > tally.numbers) {
      if (const int32_t known = words_.find(field, text); known >= 0) return read_word(field, known);
    }
    const double value = syntax_.number(text);
    if (std::isnan(value)) return read_word(field, words_.find(field, text));
    if (tally.rises) {
      tally.rises = value == std::floor(value) && (tally.numbers == 0 || value > tally.last);
      if (tally.numbers == 0) tally.first = value;
      tally.last = value;
    }
    ++tally.numbers;
    return static_cast<float>(value);
  }

  /// `index` is what find() gave for the field's cell.
  float read_word(uint32_t field, int32_t index) {
    if (index < 0 && syntax_.is_missing(cell(field))) return kMissingCell;
    if (index < 0) index = words_.add(field, cell(field), scanner_.row_line());
    ++chunk_.words[index].count;
    ++chunk_.tallies[field].words;
    return static_cast<float>(index);
  }

  void add_text(std::string_view text) {
    append_value(chunk_.block.texts, static_cast<uint32_t>(text.size()));
    append(chunk_.block.texts, bytes_of(text));
  }

  TableChunk& chunk_;
  const TableFile& file_;
  const CellSyntax& syntax_;
  const TablePlan& plan_;
  const TableBinding& binding_;
  RowScanner scanner_;
  ChunkWords words_;
  std::vector<uint32_t> unknown_fields_;
  std::vector<uint32_t> number_fields_;
  std::vector<uint32_t> word_fields_;
  std::optional<uint32_t> label_;
  Cells cells_;
  std::vector<float> row_;
};

}  // namespace

void parse_chunk(TableChunk& chunk, const TableFile& file, const TablePlan& plan, const TableBinding& binding,
                 const std::vector<bool>& ignored) {
  ChunkParser(chunk, file, plan, binding, ignored).parse();
}

Error stray_word_error(const Field& field, std::string_view word, const CellSyntax& syntax) {
  const std::string name = in_quotes(field.name);
  const std::string text = in_quotes(to_utf8(word));
  const std::string message = fmt::format("the column {} is of numbers, but has {}", name, text);
  if (loose_column_name(word) == loose_column_name(field.name)) {
    return Error(message, "remove this second header, or give the tables as separate inputs");
  }
  std::string hint = fmt::format("correct it, or pass --missing {} if it means that there is no value", text);
  if (syntax.needs_other_decimal(word)) {
    hint = fmt::format("the decimal mark was taken to be \"{}\": use one throughout, or say which with --decimal",
                       syntax.decimal());
  }
  if (field.type == FieldType::Target) return Error(message, hint + "; to predict a class, use --label");
  if (field.type == FieldType::Number) return Error(message, hint);
  return Error(message, fmt::format("{}; if the column is not of numbers, pass --categorical {} or --drop {}", hint,
                                    name, name));
}

}  // namespace convoy
