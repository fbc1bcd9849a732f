#pragma once

#include "base/io/output_folder.h"
#include "merge/compatibility.h"
#include "merge/merge_weights.h"
#include "model/safetensors.h"

namespace convoy {

/// Whether the mean is to be a Hugging Face folder: all inputs are such folders, and the output is not named as a file.
bool merges_into_folder(const MergeOptions& options);

/// Throws Error if the Hugging Face folders among `inputs` differ in their networks, inputs or outputs.
void check_same_hub_models(const std::vector<Path>& inputs);

/// How to match the tensors of folders that different classes or versions saved. Empty unless all inputs are folders of
/// a known family.
NameRule hub_name_rule(const std::vector<Path>& inputs);

/// Writes the mean into `folder`, beside the last input's settings and tokenizer, and commits the folder.
void write_merged_folder(OutputFolder& folder, const TensorStream& mean, const MergeOptions& options);

}  // namespace convoy
