#pragma once

#include <string_view>

#include "ingest/io/inputs.h"
#include "ingest/sample_sink.h"

namespace convoy {

/// Whether `start`, in UTF-8, has lines of the form "label index:value ...". It may end inside a line.
bool looks_like_libsvm(std::string_view start);

/// The reader of LIBSVM and SVMlight files.
Schema read_libsvm_samples(Inputs& inputs, SampleSink& sink);

}  // namespace convoy
