#include "workdir/input_files.h"

#include <algorithm>

#include "base/error.h"
#include "base/io/output_checks.h"
#include "base/text.h"
#include "data/format/shard_format.h"
#include "model/safetensors_index.h"
#include "onnx.pb.h"
#include "onnx/import/framing.h"
#include "onnx/import/onnx_network.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

/// As in "trial-0001".
bool is_numbered(const std::string& name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) {
    return name.starts_with(prefix) && parse_integer(std::string_view(name).substr(prefix.size()));
  });
}

bool is_file_of_convoy(const Path& file) {
  const std::string name = file.filename().string();
  return file.extension() == kShardExtension || is_run_file_name(name) || name == kRoundsFile || name == kSweepFile ||
         name == "trial.json" || name == kTaskLogFile;
}

void add_files_in_folder(const Path& folder, std::vector<Path>& files) {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (is_file_of_convoy(entry.path())) files.push_back(entry.path());
    const std::string name = entry.path().filename().string();
    if (name == kMovingFolder || is_numbered(name, {"trial-", "round-", "part-", "replacement-", "replaced-run-"}))
      add_files_in_folder(entry.path(), files);
  }
}

void add_external_data(const Path& onnx_file, std::vector<Path>& files) {
  onnx::Model model;
  try {
    const File file = File::open(onnx_file);
    onnx_import::check_framing(file);
    if (!model.ParseFromFileDescriptor(file.descriptor())) return;
  } catch (const Error&) {
    return;  // The importer will refuse the file, before anything is written.
  }
  const auto add = [&](const onnx::Tensor& tensor) {
    for (const onnx::KeyValue& entry : tensor.external_data()) {
      if (entry.key() == "location") files.push_back(onnx_file.parent_path() / entry.value());
    }
  };
  for (const onnx::Tensor& tensor : model.graph().initializer()) add(tensor);
  for (const onnx::Node& node : model.graph().node()) {
    for (const onnx::Attribute& attribute : node.attribute()) add(attribute.t());
  }
}

void add_index_and_parts(const Path& path, std::vector<Path>& files) {
  try {
    const std::optional<Path> index = index_of_weights(path);
    if (!index || !std::filesystem::is_regular_file(*index)) return;
    files.push_back(*index);
    std::ranges::copy(parts_of_index(*index), std::back_inserter(files));
  } catch (const Error&) {
    return;  // open_weights() will refuse it, before anything is written.
  }
}

}  // namespace

std::vector<Path> files_of(const std::vector<Path>& paths) {
  std::vector<Path> files;
  for (const Path& path : paths) {
    add_index_and_parts(path, files);
    std::error_code absent;
    if (!is_standard_stream(path) && std::filesystem::is_directory(path, absent)) {
      add_files_in_folder(path, files);
      continue;
    }
    files.push_back(path);
    if (is_onnx_path(path) && std::filesystem::is_regular_file(path, absent)) add_external_data(path, files);
  }
  return files;
}

void protect_inputs(const std::vector<Path>& outputs, const std::vector<Path>& inputs) {
  const auto may_exist = [](const Path& output) {
    std::error_code absent;
    return is_standard_stream(output) || std::filesystem::exists(output, absent);
  };
  // Usually no output is there yet, and then no large ONNX file need be parsed twice.
  if (std::ranges::any_of(outputs, may_exist)) refuse_to_replace_inputs(outputs, files_of(inputs));
}

}  // namespace convoy
