#include "model_source/like.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/io/output_file.h"
#include "model/hub_files.h"
#include "model/model_file.h"
#include "onnx/import/onnx_network.h"
#include "workdir/run_files.h"

namespace convoy {

Schema read_like(const Path& path) {
  if (is_stream(path)) throw usage_error("--like takes a data set, a model or a run, and not a pipe");
  if (is_hub_folder(path)) {
    throw usage_error(
        fmt::format("--like {} is a Hugging Face folder, which does not describe a data set", path.string()),
        fmt::format("for text, give --text COLUMN --tokenizer {}; images need no option", path.string()));
  }
  const bool is_model =
      std::filesystem::is_directory(path) ? is_run_folder(path) : starts_like_safetensors(File::open(path));
  if (!is_model && !is_onnx_path(path)) {
    Schema schema = Dataset({path}).schema();
    schema.sources.clear();
    return schema;
  }
  const std::optional<ModelInfo> info =
      is_model ? read_model_or_checkpoint_info(open_model(path)) : OnnxFile(path).origin();
  if (!info)
    throw Error(fmt::format("{} does not describe its inputs, because convoy did not write it", path.string()),
                "give --like a data set");
  const Preprocessing& model = info->preprocessing;
  Schema schema{.inputs = {}, .settings = model.settings};
  if (!model.reconstructs_input) {
    schema.targets = model.targets;
    schema.target_dtype = model.numbers.dtype();
  } else if (!model.settings.label_name.empty()) {
    schema.targets.kind = TargetKind::Class;  // an autoencoder knows no classes, so any will do
  }
  for (const InputEncoding& encoding : model.inputs) {
    InputForm& form = schema.inputs.emplace_back(encoding.form);
    // A model that resizes its images, or slides a window over them, takes any size.
    if (model.takes_patches(encoding) ||
        (form.is_image() && (form.kind == InputKind::Image || encoding.resizes_arrays)))
      form.shape = with_extent(form.shape, {});
  }
  return schema;
}

TokenizerFiles read_any_tokenizer(const Path& path) {
  refuse_hub_name(path);
  const auto is_ours = [](const File& file) { return starts_like_safetensors(file) || starts_like_shard(file); };
  const bool is_kept = std::filesystem::is_directory(path)
                           ? is_run_folder(path) || !shards_in(path).empty()
                           : std::filesystem::is_regular_file(path) && is_ours(File::open(path));
  if (!is_kept) return read_tokenizer_files(path);
  const InputForm input = read_like(path).input();
  if (input.is_text()) return input.text.tokenizer->files();
  throw usage_error(fmt::format("--tokenizer {} has no tokenizer, since it is for {}", path.string(), input.describe()),
                    "name a Hugging Face folder, or a model or data set of text");
}

}  // namespace convoy
