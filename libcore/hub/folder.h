#pragma once

#include <memory>

#include "hub/image_settings.h"
#include "hub/network.h"
#include "hub/stored_head.h"
#include "model/weight_source.h"

namespace convoy::hub {

/// A Hugging Face folder's settings, read and checked for one task.
struct Folder {
  /// Throws Error, which names the file and the setting, for anything that convoy does not implement.
  Folder(const Path& folder, Task task);

  Path path;
  HubFiles files;
  Network network;
  ImageSettings images;  ///< empty for text
};

/// Task::NextToken if the folder was saved from a model that predicts next tokens.
Task stored_task(const Path& folder);

/// Whether a stored tensor is one that older versions of transformers saved, or that only pretraining uses.
bool is_buffer(const std::string& name);

/// A stored tensor's name without the base model's `prefix`, and with a layer norm's tensors as PyTorch names them.
std::string plain_name(std::string name, std::string_view prefix);

struct FolderWeights {
  /// The folder's tensors under the names and in the shapes of `Folder::network`. Those of the head may be absent.
  std::unique_ptr<WeightSource> source;
  std::optional<StoredHead> head;   ///< if the folder has a classifier's last layer
  std::vector<std::string> unused;  ///< the folder's other tensors, apart from buffers
};

/// Opens the weights, and reads none yet. Throws Error if the base model lacks a tensor, or one has another shape than
/// config.json gives it.
FolderWeights open_folder_weights(const Folder& folder);

}  // namespace convoy::hub
