#include "ingest/table/open_table.h"

#include "ingest/table/csv_source.h"

namespace convoy {

TableFile open_table(Inputs& inputs, size_t input, const ShardOptions& options) {
  return {open_csv(inputs.opener(input), options), options};
}

}  // namespace convoy
