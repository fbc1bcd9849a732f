#include "ingest/records/parquet_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/os/module.h"
#include "base/text.h"
#include "ingest/image/image_sources.h"
#include "ingest/records/file_names.h"
#include "ingest/records/parquet_request.h"

namespace convoy {
namespace {

/// The files of data below a folder, in sorted order, as far as the first that is not Parquet.
struct PartListing {
  std::vector<Path> parts;
  std::optional<Path> stray;
  std::optional<Path> log;  ///< a folder that shows that the parts alone are not the table

  void add_folder(const Path& folder, int depth) {
    constexpr int kDeepestPartition = 32;
    std::vector<Path> paths{std::filesystem::directory_iterator(folder), {}};
    std::ranges::sort(paths);
    for (const Path& path : paths) {
      if (stray) return;
      const std::string name = path.filename().string();
      if (name == "_delta_log" || name == ".hoodie" || name == "_temporary") log = path;
      const bool is_marker = name.starts_with('_') && name.find('=') == std::string::npos;
      if (is_marker || is_hidden_name(name) || is_document_name(name)) continue;
      std::error_code broken_link;
      if (depth < kDeepestPartition && std::filesystem::is_directory(path, broken_link)) {
        add_folder(path, depth + 1);
      } else if (name.ends_with(".parquet") ||
                 (std::filesystem::is_regular_file(path, broken_link) &&
                  starts_like_parquet(InputStream::of_file(File::open(path)).peek(kArrowFileMagic.size())))) {
        parts.push_back(path);
      } else {
        stray = path;
      }
    }
  }
};

/// Undoes Hive's escapes in the name of a partition's folder, such as %2F for a slash.
std::string unescape_partition(std::string_view text) {
  if (text == "__HIVE_DEFAULT_PARTITION__") return {};
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t code = 0;
    const char* digits = text.data() + at + 1;
    const bool is_escape =
        text[at] == '%' && at + 2 < text.size() && std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2;
    plain += is_escape ? static_cast<char>(code) : text[at];
    if (is_escape) at += 2;
  }
  if (!is_utf8(plain)) throw Error(fmt::format("the partition {} is not named in UTF-8", in_quotes(text)), "rename it");
  return std::string(trim(plain));
}

void add_part(const Path& folder, const Path& path, ParquetRequest& request) {
  TablePart part{path.string(), path};
  std::vector<std::string> keys;
  for (const Path& step : path.lexically_relative(folder).parent_path()) {
    const std::string_view name = step.native();
    const size_t equals = name.find('=');
    if (equals == std::string_view::npos) {
      throw Error(fmt::format("{} has Parquet files in {}, which is not named KEY=VALUE as a partition is",
                              request.name, in_quotes(name)),
                  "name the folders or files that make one table");
    }
    keys.push_back(unescape_partition(name.substr(0, equals)));
    part.partition.push_back(unescape_partition(name.substr(equals + 1)));
  }
  if (request.parts.empty()) request.partition_keys = keys;
  if (keys != request.partition_keys) {
    throw Error(fmt::format("{} and {} are partitioned by different keys", request.parts[0].name, part.name),
                "name the folders or files that make one table");
  }
  request.parts.push_back(std::move(part));
}

void add_parts(const Path& folder, ParquetRequest& request) {
  PartListing listing;
  listing.add_folder(folder, 0);
  if (listing.log) {
    throw Error(fmt::format("{} shows that the table is unfinished, or keeps old rows as Delta Lake and Hudi do",
                            listing.log->string()),
                "write the table again as plain Parquet");
  }
  if (listing.stray) {
    throw Error(fmt::format("{} is not a Parquet file, so {} is not one table", listing.stray->string(), request.name),
                "move it out of the folder, or name the files to read");
  }
  if (listing.parts.empty()) throw Error(fmt::format("{} holds no Parquet files", request.name), "name a file");
  for (const Path& path : listing.parts) add_part(folder, path, request);
}

}  // namespace

bool starts_like_parquet(std::string_view start) {
  return start.starts_with("PAR1\x15") || start.starts_with(kArrowFileMagic);
}

bool is_parquet_folder(const Path& folder) {
  PartListing listing;
  listing.add_folder(folder, 0);
  return !listing.parts.empty() && !(listing.stray && has_image_extension(listing.stray->native()));
}

std::unique_ptr<TableSource> open_parquet_table(Inputs& inputs, size_t input, const ShardOptions& options) {
  ParquetRequest request{.name = inputs.name(input), .drop = options.drop, .threads = inputs.threads()};
  if (!has_module("parquet")) {
    throw reader_left_out("Parquet", "CONVOY_PARQUET", "convert it: pandas.read_parquet(IN).to_csv(OUT, index=False)")
        .at(request.name);
  }
  if (std::filesystem::is_directory(inputs.path(input))) {
    add_parts(inputs.path(input), request);
  } else {
    inputs.keep(input);
    request.file = inputs.open_seekable(input);
    request.parts.push_back({request.name, path_of_open_file(*request.file)});
  }
  return std::unique_ptr<TableSource>(reinterpret_cast<OpenParquet*>(module_entry("parquet"))(request));
}

}  // namespace convoy
