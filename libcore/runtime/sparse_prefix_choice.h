#pragma once

#include "data/encoding/sample_encoder.h"
#include "device/device.h"
#include "model/model.h"
#include "plan/program.h"

namespace convoy {

/// Whether the data is so empty that a SparsePrefix is worth a thought, or a word if it cannot have one.
bool is_mostly_zeros(const Dataset& data);

/// The stem that is likely to make a plan with these options fastest, or none. For images it reads a few samples, and
/// follows their pixels through the layers. It depends on nothing about the job but the device.
PrefixChoice choose_sparse_prefix(const ModelInfo& model, const Dataset& data, const SampleEncoder& encoder,
                                  const PlanOptions& options, const Device& device);

/// The stem that updates rows, or none if the model's first layer is not a dense one that sparse rows feed.
PrefixChoice prefix_updating_rows(const ModelInfo& model, const Dataset& data);

}  // namespace convoy
