#include "model_source/like.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/io/output_file.h"
#include "model/model_file.h"
#include "onnx/import/onnx_network.h"
#include "workdir/run_files.h"

namespace convoy {

Schema read_like(const Path& path) {
  if (is_stream(path)) throw usage_error("--like takes a data set, a model or a run, and not a pipe");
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
  InputForm input = info->preprocessing.input;
  // A model that resizes its images takes images of any size.
  if (input.is_image() && (input.kind == InputKind::Image || info->preprocessing.resizes_arrays))
    input.shape = {input.channels(), 0, 0};
  const Preprocessing& model = info->preprocessing;
  return {input, input.kind == InputKind::Image ? DType::U8 : model.inputs.dtype(), model.targets,
          model.numbers.dtype()};
}

}  // namespace convoy
