#pragma once

#include "ingest/io/inputs.h"
#include "ingest/sample_sink.h"

namespace convoy {

/// The reader for --coordinates, of tables and of arrays.
Schema read_coordinate_samples(Format format, Inputs& inputs, SampleSink& sink);

}  // namespace convoy
