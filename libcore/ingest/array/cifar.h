#pragma once

#include "ingest/io/inputs.h"
#include "ingest/sample_sink.h"

namespace convoy {

/// Whether the first input is in the binary format of CIFAR-10 or CIFAR-100. That has no signature, so ask after the
/// formats that do.
bool looks_like_cifar(Inputs& inputs);

/// The reader of both.
Schema read_cifar_samples(Inputs& inputs, SampleSink& sink);

}  // namespace convoy
