#pragma once

#include "ingest/array/array_bundle.h"
#include "ingest/io/inputs.h"
#include "ingest/sample_sink.h"

namespace convoy {

/// Whether scipy.sparse.save_npz wrote it.
bool holds_sparse_matrix(const ArrayBundle& bundle);

/// A reader of such files, of which `first` is the first input, opened.
Schema read_scipy_samples(const ArrayBundle& first, Inputs& inputs, SampleSink& sink);

}  // namespace convoy
