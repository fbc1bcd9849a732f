#include "ingest/table/table_reading.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/console.h"
#include "base/output_file.h"
#include "base/progress.h"
#include "base/text.h"

namespace convoy {
namespace {

class TableCopySource final : public ByteSource {
 public:
  explicit TableCopySource(File& file) : file_(file) { file_.rewind(); }
  size_t read_some(std::span<std::byte> buffer) override { return file_.read(buffer); }

 private:
  File& file_;
};

/// Enough to keep the threads busy, within some tens of megabytes for the text and for the tallies.
size_t chunks_per_batch(int threads, size_t fields) {
  constexpr size_t kMostChunks = 16;
  constexpr size_t kMostTallies = size_t{1} << 20;
  return std::min({size_t{8} * threads, kMostChunks, 1 + kMostTallies / (fields + 1)});
}

}  // namespace

std::unique_ptr<TableFile> TableInputs::open(size_t input) {
  const ShardOptions& options = inputs_.options();
  const bool types_are_known = options.like && options.like->kind == InputKind::Table;
  if (types_are_known || !is_stream(inputs_.path(input)))
    return std::make_unique<TableFile>(inputs_.open(input), options);
  if (!copies_[input]) copies_[input] = inputs_.open_seekable(input);
  InputStream copy(std::make_unique<TableCopySource>(*copies_[input]), inputs_.name(input));
  return std::make_unique<TableFile>(std::move(copy), options);
}

TableReading::TableReading(TableInputs& tables, std::unique_ptr<TableFile> first, const TablePlan& plan,
                           SampleSink& sink)
    : plan_(plan), options_(tables.inputs().options()), survey_(plan, options_), store_(tables.inputs().scratch()) {
  constexpr size_t kMostDescribedFiles = 10;
  Team team(tables.inputs().threads(), false);
  std::unique_ptr<TableFile> file = std::move(first);
  for (size_t input = 0; input < tables.inputs().size(); ++input) {
    if (input > 0) file = tables.open(input);
    if (input < kMostDescribedFiles) notes_.push_back(file->describe());
    read_table(*file, team, sink);
  }
}

void TableReading::read_table(TableFile& file, Team& team, SampleSink& sink) {
  constexpr size_t kMostBatchBytes = size_t{16} << 20;
  const TableBinding binding = bind_table(plan_, file, options_);
  if (!binding.extra.empty()) {
    warnings_.push_back(
        fmt::format("{}: ignoring columns that the first input lacks: {}", file.name(), list_text(binding.extra)));
  }
  sources_.push_back({file.name(), 0});
  survey_.start_table();
  Progress progress("parsing", 0);
  std::vector<TableChunk> chunks(chunks_per_batch(team.size(), plan_.fields.size()));
  for (int64_t line = file.first_line();;) {
    size_t count = 0;
    for (size_t bytes = 0; count < chunks.size() && bytes < kMostBatchBytes && file.next_chunk(chunks[count].text);)
      bytes += chunks[count++].text.size();
    if (count == 0) return;
    const std::vector<bool> ignored = survey_.text_fields();
    team.for_each(static_cast<int64_t>(count),
                  [&](int64_t i) { parse_chunk(chunks[i], file, plan_, binding, ignored); });
    for (TableChunk& chunk : std::span(chunks).first(count)) {
      take_problems(chunk, file, line, sink);
      survey_.add(chunk, file, line);
      if (chunk.block.rows > 0) store_.add(chunk.block);
      sources_.back().rows += chunk.block.rows;
      line += chunk.lines;
      progress.advance(chunk.block.rows);
      if (chunk.text.size() > kMostBatchBytes / 4) chunk = {};  // or each chunk could come to hold a huge row's memory
    }
  }
}

void TableReading::take_problems(const TableChunk& chunk, const TableFile& file, int64_t line, SampleSink& sink) {
  for (const TableChunk::Problem& problem : chunk.problems) {
    if (!problem.is_fatal && problems_.size() >= kMostExplainedRows) continue;
    problems_.push_back(problem.error.at(file.place(line + problem.line)));
    if (problem.is_fatal) throw Error(problems_.back());
    if (!options_.skip_bad) sink.reject(problems_.back());
  }
}

void TableReading::report() const {
  for (const std::string& text : notes_) note(text);
  for (const std::string& text : warnings_) warn(text);
}

}  // namespace convoy
