#pragma once

#include "ingest/io/inputs.h"
#include "ingest/sample_sink.h"

namespace convoy {

/// The reader of arrays of rows or of images. `format` is Npy, Idx, Npz or Hdf5.
Schema read_array_samples(Format format, Inputs& inputs, SampleSink& sink);

}  // namespace convoy
