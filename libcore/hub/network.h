#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace convoy::hub {

/// Which of transformers' classes gives the head.
enum class Task : uint8_t {
  Classification,  ///< of a text or an image, which includes regression and several labels
  NextToken,
};

/// How a folder stores the weights of one of our layers.
enum class Storage : uint8_t {
  Module,         ///< as NAME.weight, NAME.bias and so on
  Conv1D,         ///< likewise, with the weight transposed, as in GPT-2
  Vector,         ///< as the tensor NAME, of shape [width]
  ClassToken,     ///< as the tensor NAME, of shape [1, 1, width]
  PositionTable,  ///< as the tensor NAME, of shape [1, positions, width]
};

struct Module {
  std::vector<std::string> names;  ///< one, or those of the queries, keys and values
  Storage storage = Storage::Module;
};

/// The network that a config.json describes.
struct Network {
  std::string family;      ///< as people write it, such as "DistilBERT"
  std::string task_class;  ///< transformers' class for the task, such as "GPT2LMHeadModel"; empty for timm
  /// Its inputs are two tokens, or an image of the size that the weights were made for. The head of a classifier has
  /// the width 0.
  Graph graph;
  std::map<std::string, Module> modules;  ///< by the name of our layer
  std::string prefix;                     ///< of the names in the base model, which a file may leave out
  Heads heads;
  int64_t vocabulary = 0;  ///< 0 for images
  std::string processor;   ///< the kind of image processor, unless the folder names one
  bool is_transformer = true;
  bool resizes_positions = false;  ///< whether its library resizes the positions to any image, as convoy does

  bool is_timm() const { return task_class.empty(); }
};

/// Whether the layer belongs to the task and not to the base model, so that a folder may lack its weights.
inline bool is_head_layer(const std::string& layer) { return layer.starts_with("head.") || layer == "fc"; }

/// Throws Error if `config`, the text of a config.json, has an unknown family, a setting that convoy does not
/// implement, or a family that cannot do the task.
Network describe_network(std::string_view config, Task task);

/// Gives a vision transformer's positions the grid of the patches in an image of this shape.
void fit_patch_grid(Graph& graph, const Shape& image);

}  // namespace convoy::hub
