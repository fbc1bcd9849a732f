#pragma once

#include <string_view>

// Classifies the files in an archive or a folder by their names, ignoring case.

namespace convoy {

/// True for extensions such as .csv, .parquet and .jsonl.gz. False for .txt and .json, which often hold something else.
bool has_table_extension(std::string_view path);

/// True for .txt, also before the extension of a compressed file.
bool has_text_extension(std::string_view path);

/// True for a README, a licence, or a Markdown, PDF or HTML file.
bool is_document_name(std::string_view path);

}  // namespace convoy
