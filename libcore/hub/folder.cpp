#include "hub/folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "hub/settings.h"
#include "hub/tensor_table.h"
#include "model/hub_files.h"
#include "model/model_file.h"
#include "model/safetensors_index.h"

namespace convoy::hub {
namespace {

/// Runs `read`, and puts the path of the folder's config.json before its Error.
template <typename Read>
auto in_config(const Path& folder, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    throw error.at((folder / kHubConfigFile).string());
  }
}

class FolderSource final : public WeightSource {
 public:
  explicit FolderSource(const Folder& folder)
      : name_(folder.path.string()),
        prefix_(folder.network.prefix),
        file_(open_weights(hub_weights_path(folder.path))),
        stored_(weights_in(file_)) {
    for (const TensorInfo& tensor : stored_->tensors())
      by_plain_name_.emplace(plain_name(tensor.name, prefix_), &tensor);
  }

  const std::string& name() const override { return name_; }
  const std::vector<TensorInfo>& tensors() const override { return tensors_; }

  void read(const TensorInfo& tensor, std::span<float> values) const override {
    for (const auto& [part, stored] : parts_.at(tensor.name)) {
      if (!part.is_transposed) {
        stored_->read(*stored, part.in(values));
        continue;
      }
      std::vector<float> transposed(values.size());
      stored_->read(*stored, transposed);
      transpose_matrix(transposed, part.shape[0], values);
    }
  }

  int64_t read_count(const TensorInfo& tensor) const override {
    return stored_->read_count(*parts_.at(tensor.name)[0].second);
  }

  const TensorInfo* find_stored(const std::string& name) const {
    const auto found = by_plain_name_.find(plain_name(name, prefix_));
    return found == by_plain_name_.end() ? nullptr : found->second;
  }

  /// Offers our tensor `name`, if the file has all its `parts`. Returns whether it has.
  bool offer(const std::string& name, const Shape& shape, const std::vector<StoredTensor>& parts) {
    if (!std::ranges::all_of(parts, [&](const StoredTensor& part) { return find_stored(part.name) != nullptr; }))
      return false;
    TensorInfo& tensor = tensors_.emplace_back(TensorInfo{name, DType::F32, shape});
    for (const StoredTensor& part : parts) {
      const TensorInfo* stored = find_stored(part.name);
      if (stored->shape != part.shape) {
        throw Error(fmt::format("tensor {} is {} in {}, but {} makes it {}", in_quotes(stored->name),
                                shape_text(stored->shape), file_.name(), kHubConfigFile, shape_text(part.shape)),
                    "use the config.json that was saved with these weights");
      }
      if (!is_floating(stored->dtype)) tensor = {name, stored->dtype, shape, stored->rare_type};
      parts_[name].emplace_back(part, stored);
      used_.insert(stored);
    }
    return true;
  }

  Error lacks(const std::vector<StoredTensor>& parts) const {
    const auto absent =
        std::ranges::find(parts, nullptr, [&](const StoredTensor& part) { return find_stored(part.name); });
    return Error(fmt::format("{} lacks the tensor {}, which {} calls for", file_.name(), in_quotes(absent->name),
                             kHubConfigFile),
                 "use the config.json that was saved with these weights; `convoy inspect` lists a file's tensors");
  }

  /// Whether the file lacks one of the two tensors, or they are equal.
  bool agree(const std::string& one_name, const std::string& other_name) const {
    const TensorInfo* one = find_stored(one_name);
    const TensorInfo* other = find_stored(other_name);
    if (one == nullptr || other == nullptr) return true;
    const auto values_of = [&](const TensorInfo& tensor) {
      std::vector<float> values(element_count(tensor.shape));
      stored_->read(tensor, values);
      return values;
    };
    return values_of(*one) == values_of(*other);
  }

  std::vector<std::string> unused() const {
    std::vector<std::string> names;
    for (const TensorInfo& tensor : stored_->tensors()) {
      if (!used_.contains(&tensor) && !is_buffer(tensor.name)) names.push_back(tensor.name);
    }
    std::ranges::sort(names);
    return names;
  }

 private:
  std::string name_;
  std::string prefix_;
  SafetensorsFile file_;
  std::unique_ptr<WeightSource> stored_;
  std::map<std::string, const TensorInfo*> by_plain_name_;
  std::vector<TensorInfo> tensors_;
  std::map<std::string, std::vector<std::pair<StoredTensor, const TensorInfo*>>> parts_;  // by our names
  std::set<const TensorInfo*> used_;
};

std::optional<StoredHead> find_stored_head(const Folder& folder, const FolderSource& source) {
  const Network& network = folder.network;
  const TensorInfo* weight =
      source.find_stored(network.modules.at(network.graph.layers.back().name).names[0] + ".weight");
  const std::string& config = folder.files.at(kHubConfigFile);
  if (weight == nullptr || weight->shape.size() != 2 || weight->shape[0] < 1 || weight->shape[0] > kMaxTargets ||
      !(network.is_timm() || may_have_head_of(config, network.task_class)))
    return std::nullopt;
  return in_config(folder.path, [&] { return read_stored_head(config, weight->shape[0]); });
}

}  // namespace

Folder::Folder(const Path& folder, Task task) : path(folder), files(read_hub_files(folder)) {
  network = in_config(path, [&] { return describe_network(files.at(kHubConfigFile), task); });
  try {
    if (network.vocabulary == 0) images = read_image_settings(files, network);
  } catch (const Error& error) {
    throw Error((path / error.what()).string(), error.hint());
  }
}

Task stored_task(const Path& folder) {
  const std::string config = read_hub_files(folder).at(kHubConfigFile);
  return in_config(folder, [&] {
    const bool is_causal = is_one_of(Settings(config).word("model_type", ""), "gpt2", "llama");
    return is_causal && may_have_head_of(config, describe_network(config, Task::NextToken).task_class)
               ? Task::NextToken
               : Task::Classification;
  });
}

bool is_buffer(const std::string& name) {
  return std::ranges::any_of(
      std::array{"position_ids", "token_type_ids", ".attn.bias", ".attn.masked_bias", "inv_freq", "mask_token"},
      [&](const char* end) { return name.ends_with(end); });
}

std::string plain_name(std::string name, std::string_view prefix) {
  if (name.starts_with(prefix)) name.erase(0, prefix.size());
  const size_t last = name.rfind('.') + 1;
  if (name.ends_with("LayerNorm.gamma")) return name.substr(0, last) + "weight";
  return name.ends_with("LayerNorm.beta") ? name.substr(0, last) + "bias" : name;
}

FolderWeights open_folder_weights(const Folder& folder) {
  const Network& network = folder.network;
  auto source = std::make_unique<FolderSource>(folder);
  Graph graph = network.graph;
  const bool is_classifier = head_width(graph) == 0;
  const std::optional<StoredHead> head = is_classifier ? find_stored_head(folder, *source) : std::nullopt;
  if (is_classifier) head_width(graph) = head ? head->outputs : 1;
  const ParameterLayout layout = in_config(folder.path, [&] { return ParameterLayout(graph); });
  const Layer& last = graph.layers.back();
  for (const Parameter& parameter : layout.parameters) {
    if (is_classifier && !head && parameter.layer == last.name) continue;
    const std::vector<StoredTensor> parts = stored_tensors(network, parameter);
    if (parameter.name() == last.tensor_name(Role::Weight) && parameter.layer != last.name) {
      const std::string twin = stored_tensors(network, {last.name, parameter.spec})[0].name;
      if (!source->agree(parts[0].name, twin)) {
        throw Error(fmt::format("{} and {} differ in {}, but its {} ties them", in_quotes(parts[0].name),
                                in_quotes(twin), source->name(), kHubConfigFile),
                    R"(set "tie_word_embeddings" to false there)");
      }
    }
    if (source->offer(parameter.name(), parameter.spec.shape, parts) || is_head_layer(parameter.layer)) continue;
    // Of two tied tensors, a file may hold either.
    if (parameter.name() != last.tensor_name(Role::Weight) ||
        !source->offer(parameter.name(), parameter.spec.shape, stored_tensors(network, {last.name, parameter.spec})))
      throw source->lacks(parts);
  }
  for (const std::string& layer : batch_norms_of(layout)) {
    const std::string name = stored_counter_name(network, layer);
    if (const TensorInfo* counter = source->find_stored(name))
      source->offer(batch_counter_name(layer), counter->shape, {{name, counter->shape}});
  }
  std::vector<std::string> unused = source->unused();
  return {std::move(source), head, std::move(unused)};
}

}  // namespace convoy::hub
