#pragma once

#include "ingest/io/inputs.h"
#include "ingest/sample_sink.h"

namespace convoy {

/// The reader of CSV and TSV tables. convoy-tables(7) has its rules.
Schema read_table_samples(Inputs& inputs, SampleSink& sink);

}  // namespace convoy
