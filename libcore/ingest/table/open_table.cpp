#include "ingest/table/open_table.h"

#include <fmt/format.h>

#include "ingest/array/record_table.h"
#include "ingest/readers.h"
#include "ingest/records/json_source.h"
#include "ingest/records/parquet_table.h"
#include "ingest/table/csv/csv_source.h"

namespace convoy {

TableFile open_table(Inputs& inputs, size_t input, const ShardOptions& options) {
  const Format format = detect_table_format(inputs, input, options);
  if (format == Format::Parquet) return {open_parquet_table(inputs, input, options), options};
  if (format == Format::Jsonl) return {open_json_table(inputs, input, options), options};
  if (format == Format::Csv || format == Format::Tsv) return {open_csv(inputs.opener(input), options), options};
  if (may_hold_records(format)) {
    inputs.keep(input);
    return {open_record_table(format, inputs, input), options};
  }
  throw Error(fmt::format("{} is not a table: it is read as {}", inputs.name(input), kFormatNames.name(format)),
              "check that it is the file you meant, or say what it is with --format");
}

}  // namespace convoy
