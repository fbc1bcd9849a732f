#pragma once

#include "data/encoding/sample_encoder.h"
#include "device/device.h"
#include "model/model.h"
#include "plan/program.h"

namespace convoy {

/// Whether the data is sparse enough to consider a SparsePrefix, or to tell the user when none can be used.
bool is_mostly_zeros(const Dataset& data);

/// Chooses the sparse prefix, if any, that is likely to make the program fastest. For images it reads a few samples,
/// and follows their nonzero pixels through the layers. The choice depends on the device, but on nothing else about the
/// job.
PrefixChoice choose_sparse_prefix(const ModelInfo& model, const Dataset& data, const SampleEncoder& encoder,
                                  const PlanOptions& options, const Device& device);

/// The sparse prefix that updates rows, or none unless the data is sparse rows and the model's first layer is dense.
PrefixChoice prefix_updating_rows(const ModelInfo& model, const Dataset& data);

}  // namespace convoy
