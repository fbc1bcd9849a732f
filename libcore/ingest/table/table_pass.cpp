#include "ingest/table/table_pass.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "base/io/console.h"
#include "base/io/progress.h"
#include "base/text.h"
#include "ingest/table/column_types.h"
#include "ingest/table/open_table.h"

namespace convoy {
namespace {

struct RowBlockSizes {
  int64_t rows;
  size_t bad_rows;
  size_t doubles;
  size_t floats;
  size_t texts;
};

constexpr size_t kMostBatchBytes = size_t{8} << 20;

/// Enough to keep the threads busy, within some tens of megabytes for the text and for the tallies.
size_t chunks_per_batch(int threads, size_t fields) {
  constexpr size_t kMostChunks = 16;
  constexpr size_t kMostTallies = size_t{1} << 19;
  return std::min({size_t{8} * threads, kMostChunks, 1 + kMostTallies / (fields + 1)});
}

/// Fills the leading `chunks` with the table's next rows, and returns the chunks that got some.
std::span<TableChunk> fill_chunks(std::span<TableChunk> chunks, TableFile& file, const TableBinding& binding) {
  size_t count = 0;
  for (size_t bytes = 0; count < chunks.size() && bytes < kMostBatchBytes; bytes += chunks[count++].batch->bytes()) {
    chunks[count].batch = file.next_batch(binding.uses);
    if (!chunks[count].batch) break;
  }
  return chunks.first(count);
}

bool any_needs_doubles(const TablePlan& plan, const TableSurvey& survey) {
  for (size_t i = 0; i < plan.fields.size(); ++i) {
    const Field& field = plan.fields[i];
    const FieldSurvey& found = survey.fields()[i];
    if (!found.tally.needs_doubles()) continue;
    if (field.type != FieldType::Unknown || !is_row_counter(field, found, survey.good_rows())) return true;
  }
  return false;
}

}  // namespace

void RowStore::add(const RowBlock& block, bool as_doubles) {
  const std::span doubles = std::span(block.values).first(as_doubles ? block.values.size() : 0);
  floats_.assign(block.values.begin() + std::ssize(doubles), block.values.end());
  file_.write(bytes_of_value(
      RowBlockSizes{block.rows, block.bad_rows.size(), doubles.size(), floats_.size(), block.texts.size()}));
  file_.write(std::as_bytes(std::span(block.bad_rows)));
  file_.write(std::as_bytes(doubles));
  file_.write(std::as_bytes(std::span(floats_)));
  file_.write(block.texts);
}

void RowStore::read_next(RowBlock& block) {
  const auto read = [&](auto& items, size_t count) {
    items.resize(count);
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(items));
    file_.read_at(read_bytes_, bytes);
    read_bytes_ += std::ssize(bytes);
  };
  Bytes head;
  read(head, sizeof(RowBlockSizes));
  const auto sizes = load<RowBlockSizes>(head.data());
  block.rows = sizes.rows;
  read(block.bad_rows, sizes.bad_rows);
  if (sizes.floats == 0) {
    read(block.values, sizes.doubles);
  } else {
    read(floats_, sizes.floats);
    block.values.assign(floats_.begin(), floats_.end());
  }
  read(block.texts, sizes.texts);
}

TablePass::TablePass(Inputs& inputs, TablePlan& plan)
    : inputs_(inputs), plan_(plan), options_(inputs.options()), survey_(plan, options_), store_(inputs.scratch()) {}

bool TablePass::read(TableFile first, SampleSink& sink) {
  constexpr size_t kMostDescribedFiles = 10;
  ThreadPool thread_pool(inputs_.threads(), false);
  TableFile file = std::move(first);
  ShardOptions later = options_;
  for (size_t input = 0; input < inputs_.size(); ++input) {
    later.earlier_decimal = decimal_;
    if (input > 0) file = open_table(inputs_, input, later);
    if (!read_table(file, thread_pool, sink)) return false;
    if (input < kMostDescribedFiles) notes_.push_back(file.describe());
    if (decimal_.empty()) decimal_ = file.decimal_to_keep();
  }
  return !settle_field_types(plan_, survey_, options_, true);
}

bool TablePass::read_table(TableFile& file, ThreadPool& thread_pool, SampleSink& sink) {
  const TableBinding binding = bind_table(plan_, file, options_);
  if (!binding.extra.empty()) {
    warnings_.push_back(
        fmt::format("{}: ignoring columns that the first input lacks: {}", file.name(), list_text(binding.extra)));
  }
  sources_.push_back({file.name(), 0});
  Progress progress("parsing", 0);
  const size_t most_chunks = chunks_per_batch(thread_pool.size(), plan_.fields.size());
  std::array<std::vector<TableChunk>, 2> sets{std::vector<TableChunk>(most_chunks),
                                              std::vector<TableChunk>(most_chunks)};
  int64_t line = file.first_line();

  // The first chunk comes alone, since it shows which columns hold dates, and then the reading starts again.
  std::span<TableChunk> unparsed = fill_chunks(std::span(sets[0]).first(1), file, binding);
  if (unparsed.empty()) return true;
  parse_chunk(unparsed[0], file.syntax(), plan_, binding, survey_.text_fields());
  if (!add_chunks(unparsed, file, line, sink)) return false;
  if (sources_.size() == 1 && settle_field_types(plan_, survey_, options_, false)) return false;

  // While the other threads parse one set of chunks, the first thread adds up the previous set and refills it.
  unparsed = fill_chunks(sets[0], file, binding);
  std::span<TableChunk> parsed;
  for (size_t turn = 1; !unparsed.empty(); ++turn) {
    const std::vector<bool> ignored = survey_.text_fields();
    std::span<TableChunk> filled;
    std::atomic<size_t> taken = 0;
    bool goes_on = true;
    thread_pool.run([&](int member) {
      if (member == 0) goes_on = add_chunks(parsed, file, line, sink);
      if (member == 0 && goes_on) filled = fill_chunks(sets.at(turn % 2), file, binding);
      for (size_t i = taken++; i < unparsed.size(); i = taken++)
        parse_chunk(unparsed[i], file.syntax(), plan_, binding, ignored);
    });
    if (!goes_on) return false;
    for (const TableChunk& chunk : unparsed) progress.advance(chunk.block.rows);
    parsed = std::exchange(unparsed, filled);
  }
  if (!add_chunks(parsed, file, line, sink)) return false;
  survey_.finish_table(file);
  return true;
}

/// Moves `line` past the chunks. Returns false if rows that are stored already turn out to have needed doubles.
bool TablePass::add_chunks(std::span<TableChunk> chunks, const TableFile& file, int64_t& line, SampleSink& sink) {
  for (TableChunk& chunk : chunks) {
    take_problems(chunk, file, line, sink);
    const bool has_stored_rows = survey_.good_rows() > 0;
    survey_.add(chunk, file, line);
    if (!plan_.needs_doubles && any_needs_doubles(plan_, survey_)) {
      plan_.needs_doubles = true;
      if (has_stored_rows) return false;
    }
    if (chunk.block.rows > 0) store_.add(chunk.block, plan_.needs_doubles);
    sources_.back().rows += chunk.block.rows;
    line += chunk.lines;
    if (chunk.batch->bytes() > kMostBatchBytes / 2) chunk = {};  // free the memory of a huge row
    chunk.batch.reset();
  }
  return true;
}

void TablePass::take_problems(const TableChunk& chunk, const TableFile& file, int64_t line, SampleSink& sink) {
  for (const TableChunk::Problem& problem : chunk.problems) {
    if (!problem.is_fatal && problems_.size() >= kMostExplainedRows) continue;
    problems_.push_back(problem.error.at(file.place(line + problem.line)));
    if (problem.is_fatal) throw Error(problems_.back());
    if (!options_.skip_bad) sink.reject(problems_.back());
  }
}

void TablePass::report() const {
  for (const std::string& text : notes_) note(text);
  for (const std::string& text : warnings_) warn(text);
}

}  // namespace convoy
