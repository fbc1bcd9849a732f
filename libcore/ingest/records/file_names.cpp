#include "ingest/records/file_names.h"

#include <algorithm>

#include "base/io/file.h"
#include "base/unicode.h"

namespace convoy {
namespace {

bool is_one_of_names(const Path& name, std::initializer_list<std::string_view> known) {
  return std::ranges::count(known, fold_case(name.native())) > 0;
}

Path extension_of_content(const Path& name) {
  return (is_one_of_names(name.extension(), {".gz", ".zst", ".xz", ".bz2"}) ? name.stem() : name).extension();
}

}  // namespace

bool has_text_extension(std::string_view path) { return is_one_of_names(extension_of_content(path), {".txt"}); }

bool has_table_extension(std::string_view path) {
  // .data and .test are those of the UCI repository.
  return is_one_of_names(extension_of_content(path), {".csv", ".tsv", ".tab", ".data", ".test", ".parquet", ".pq",
                                                      ".feather", ".arrow", ".jsonl", ".ndjson"});
}

bool is_document_name(std::string_view path) {
  const Path name(path);
  return is_one_of_names(name.stem(), {"readme", "license", "licence", "copying", "notice", "citation"}) ||
         is_one_of_names(name.extension(), {".md", ".rst", ".pdf", ".html", ".names"});
}

}  // namespace convoy
