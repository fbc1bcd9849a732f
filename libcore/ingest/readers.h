#pragma once

#include "ingest/inputs.h"
#include "ingest/sample_sink.h"

// A reader has the form `Schema read_...(Inputs&, SampleSink&)`. It sends every sample of every input to the sink and
// returns their schema, with one source for each input and the classes in the order of the numbers that it gave them.

namespace convoy {

/// --format, or what the first input's content shows. Throws Error if it is of no format that convoy reads.
Format detect_format(Inputs& inputs);

/// Throws a usage Error for an option that means nothing for the format, and otherwise calls the format's reader.
Schema read_samples(Format format, Inputs& inputs, SampleSink& sink);

}  // namespace convoy
