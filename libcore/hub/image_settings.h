#pragma once

#include "hub/network.h"
#include "model/input_options.h"
#include "model/model.h"

// A folder's rules for preparing an image: transformers' preprocessor_config.json, or timm's pretrained_cfg.

namespace convoy::hub {

struct ImageSettings {
  ScalingOptions scaling;  ///< has no numbers if the folder has no preprocessor
  ImageNeeds needs;
};

/// Throws Error for a setting that convoy does not implement. The Error begins with the file's name within the folder.
ImageSettings read_image_settings(const HubFiles& files, const Network& network);

/// Changes `files` to say how the model's `input` is prepared.
void write_image_settings(HubFiles& files, const Network& network, const InputEncoding& input);

/// The text of a JSON file as transformers lays it out.
std::string settings_text(const ParsedJson& settings);

}  // namespace convoy::hub
