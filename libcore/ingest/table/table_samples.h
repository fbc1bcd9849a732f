#pragma once

#include "ingest/io/inputs.h"
#include "ingest/sample_sink.h"

namespace convoy {

/// The reader of tables, in every format that open_table() takes. convoy-tables(7) has its rules.
Schema read_table_samples(Inputs& inputs, SampleSink& sink);

}  // namespace convoy
