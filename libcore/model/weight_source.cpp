#include "model/weight_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/io/console.h"
#include "base/text.h"
#include "model/model_file.h"

namespace convoy {
namespace {

/// What DistributedDataParallel and torch.compile have put before every name, in any order.
std::string wrapper_prefix(const std::vector<TensorInfo>& tensors, const Graph& graph) {
  std::string prefix;
  const auto take = [&](const char* wrapper) {
    const std::string longer = prefix + wrapper;
    const auto has_it = [&](const std::string& name) { return name.starts_with(longer); };
    const auto owns_it = [&](const Layer& layer) { return (layer.name + '.').starts_with(wrapper); };
    if (!std::ranges::all_of(tensors, has_it, &TensorInfo::name) || std::ranges::any_of(graph.layers, owns_it))
      return false;
    prefix = longer;
    return true;
  };
  constexpr int kMostWrappers = 4;
  for (int depth = 0; depth < kMostWrappers && !tensors.empty(); ++depth) {
    if (!take("module.") && !take("_orig_mod.")) break;
  }
  return prefix;
}

class FileWeights final : public WeightSource {
 public:
  explicit FileWeights(const SafetensorsFile& file) : file_(file) { take_prefixed(""); }

  FileWeights(SafetensorsFile file, const std::string& prefix) : owned_(std::move(file)), file_(*owned_) {
    take_prefixed(prefix);
  }

  const std::string& name() const override { return file_.name(); }
  const std::vector<TensorInfo>& tensors() const override { return tensors_; }

  void read(const TensorInfo& tensor, std::span<float> values) const override {
    if (tensor.dtype == DType::F32)
      return file_.read(*file_.find(prefix_ + tensor.name), 0, std::as_writable_bytes(values));
    decode_values(tensor.dtype, file_.read(prefix_ + tensor.name).data(), values);
  }

  int64_t read_count(const TensorInfo& tensor) const override {
    if (tensor.dtype != DType::I64 || element_count(tensor.shape) != 1) return 0;
    return std::clamp<int64_t>(load<int64_t>(file_.read(prefix_ + tensor.name).data()), 0, kMaxElements);
  }

 private:
  void take_prefixed(const std::string& prefix) {
    prefix_ = is_checkpoint(file_) ? kCheckpointModelPrefix : prefix;
    for (const TensorInfo& tensor : file_.tensors()) {
      if (tensor.name.starts_with(prefix_)) tensors_.emplace_back(tensor).name.erase(0, prefix_.size());
    }
  }

  std::optional<SafetensorsFile> owned_;
  const SafetensorsFile& file_;
  std::string prefix_;
  std::vector<TensorInfo> tensors_;
};

}  // namespace

const TensorInfo* WeightSource::find(const std::string& tensor_name) const {
  const auto found = std::ranges::find(tensors(), tensor_name, &TensorInfo::name);
  return found == tensors().end() ? nullptr : &*found;
}

std::unique_ptr<WeightSource> weights_in(const SafetensorsFile& file) { return std::make_unique<FileWeights>(file); }

std::unique_ptr<WeightSource> weights_in(SafetensorsFile file, const Graph& graph) {
  const std::string prefix = wrapper_prefix(file.tensors(), graph);
  if (!prefix.empty())
    note(fmt::format("the names in {} are matched without their prefix {}", file.name(), in_quotes(prefix)));
  return std::make_unique<FileWeights>(std::move(file), prefix);
}

}  // namespace convoy
