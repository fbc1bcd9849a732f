#pragma once

#include "ingest/io/inputs.h"
#include "ingest/sample_sink.h"

namespace convoy {

/// Whether the first input is in the binary format of CIFAR-10 or CIFAR-100. The format has no signature, so test the
/// formats that have one first.
bool looks_like_cifar(Inputs& inputs);

/// The reader of CIFAR-10 and CIFAR-100.
Schema read_cifar_samples(Inputs& inputs, SampleSink& sink);

}  // namespace convoy
