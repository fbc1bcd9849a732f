#include "report/export_onnx.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/io/output_checks.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "model/hub_files.h"
#include "model/model_file.h"
#include "onnx/export/encoding.h"
#include "onnx/export/interface.h"
#include "onnx/export/network.h"
#include "workdir/input_files.h"
#include "workdir/run_files.h"

namespace convoy {
namespace onnx_export {
namespace {

/// Refuses what cannot be exported before it reads any weights.
Model read_exportable_model(const SafetensorsFile& file) {
  const std::optional<ModelInfo> info = read_model_or_checkpoint_info(file);
  if (!info) {
    throw Error(fmt::format("{} holds weights but no network, because convoy did not write it", file.name()),
                "make a convoy model of them first: `convoy train --model NETWORK --init FILE --lr 0 --steps 1`");
  }
  try {
    check_file_size(ParameterLayout(info->graph).size * size_of(DType::F32));
  } catch (const Error& error) {
    throw error.at(file.name());
  }
  return read_model(file);
}

/// The model's own metadata, with its tensors renamed as they are in the ONNX file.
Metadata origin_of(const Model& model, const Weights& weights) {
  ModelInfo info = model.info;
  for (Layer& layer : info.graph.layers) {
    for (auto& [role, name] : layer.tensor_names) {
      if (weights.contains(name)) name = weights.at(name);
    }
  }
  return to_metadata(info);
}

OnnxProgram program_of(Model model) {
  Builder out(input_ports(model.info), output_ports(model.info));
  const Weights weights = add_weights(out, model);
  model.weights = std::vector<float>();  // or there would be three copies once the file is serialised
  out.set_scope("preprocessing");
  const Value outputs = add_network(out, model.info.graph, weights, encode_inputs(out, model.info),
                                    model.info.preprocessing.targets.kind == TargetKind::NextToken);
  out.set_scope("outputs");
  const Values results = decode_outputs(out, model.info, outputs);
  OnnxProgram program = std::move(out).finish(results);
  program.metadata = metadata_of(model.info);
  program.origin = origin_of(model, weights);
  return program;
}

std::string file_content(Model model, const std::string& name) {
  try {
    return serialize(program_of(std::move(model)));
  } catch (const Error& error) {
    throw error.at(name);
  }
}

/// "input float64 [batch, 4]". Only a type other than float32 is named.
std::string port_text(const Port& port) {
  std::vector<std::string> sizes;
  for (const int64_t size : port.sample) sizes.push_back(size == kAnyLength ? kLengthAxisName : std::to_string(size));
  return fmt::format("{} {}[batch, {}]", printable(port.name),
                     port.dtype == DType::F32   ? ""
                     : port.dtype == DType::F64 ? "float64 "
                                                : "int64 ",
                     fmt::join(sizes, ", "));
}

Json shape_json(const Port& port) {
  Json sizes = Json::array();
  for (const int64_t size : port.sample) sizes.push_back(size == kAnyLength ? Json() : Json(size));
  return sizes;
}

}  // namespace
}  // namespace onnx_export

Outcome export_onnx(const ExportOptions& options) {
  protect_inputs({options.output}, {options.model});
  check_output_name(options.output, OutputFormat::Onnx);
  check_output(options.output, options.force);
  refuse_hub_folder(options.model, "export-onnx");
  const SafetensorsFile file = open_model(options.model);
  Model model = onnx_export::read_exportable_model(file);
  const std::vector<onnx_export::Port> ports = onnx_export::input_ports(model.info);
  std::vector<std::string> inputs;
  Json input_list = Json::array();
  for (const onnx_export::Port& port : ports) {
    inputs.push_back(onnx_export::port_text(port));
    input_list.push_back(
        {{"name", port.name}, {"shape", onnx_export::shape_json(port)}, {"dtype", dtype_name(port.dtype)}});
  }
  std::vector<std::string> outputs;
  for (const onnx_export::Port& port : onnx_export::output_ports(model.info)) outputs.push_back(port.name);

  const std::string content = onnx_export::file_content(std::move(model), file.name());
  write_whole_file(options.output, bytes_of(content));

  Json facts{{"model", is_standard_stream(options.model) ? "-" : file.name()},
             {"output", options.output.string()},
             {"bytes", content.size()},
             {"opset", onnx_export::kOpset},
             {"input_shape", onnx_export::shape_json(ports[0])},
             {"input_dtype", dtype_name(ports[0].dtype)},
             {"outputs", outputs}};
  if (ports.size() > 1) facts["inputs"] = input_list;
  return {
      fmt::format("wrote {} of ONNX to {}: {} {} {}\n", bytes_text(std::ssize(content)), output_name(options.output),
                  fmt::join(inputs, " and "), ports.size() > 1 ? "give" : "gives", fmt::join(outputs, " and ")),
      json_text(facts)};
}

}  // namespace convoy
