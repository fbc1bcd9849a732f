#pragma once

#include "data/text/setting.h"
#include "data/text/tokenizer_config.h"
#include "data/text/tokenizer_spec.h"

// Each function reads one stage of tokenizer.json into `spec`. A stage may be null, or a Sequence of stages.

namespace convoy {

void read_normalizer(const Setting& stage, const TokenizerConfig& config, TokenizerSpec& spec);
void read_pre_tokenizer(const Setting& stage, const TokenizerConfig& config, TokenizerSpec& spec);
void read_post_processor(const Setting& stage, TokenizerSpec& spec);

}  // namespace convoy
