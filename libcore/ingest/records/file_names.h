#pragma once

#include <string_view>

// What the names of files in an archive or a folder say. Case does not matter.

namespace convoy {

/// Such as .csv, .parquet or .jsonl.gz. Not .txt or .json, which often hold something else.
bool has_table_extension(std::string_view path);

/// A README, a licence, or a file of Markdown, PDF or HTML.
bool is_document_name(std::string_view path);

}  // namespace convoy
