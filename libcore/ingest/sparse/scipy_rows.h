#pragma once

#include "ingest/array/array_bundle.h"
#include "ingest/io/inputs.h"
#include "ingest/sample_sink.h"

namespace convoy {

/// Whether scipy.sparse.save_npz wrote the bundle.
bool holds_sparse_matrix(const ArrayBundle& bundle);

/// The reader of SciPy's sparse matrices. `first` is the first input, already opened.
Schema read_scipy_samples(const ArrayBundle& first, Inputs& inputs, SampleSink& sink);

}  // namespace convoy
