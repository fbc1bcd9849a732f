#include "onnx/origin.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/hash.h"
#include "base/io/json.h"
#include "onnx.pb.h"

namespace convoy {
namespace {

constexpr const char* kOriginKey = "convoy_model";
constexpr const char* kOriginHashKey = "convoy_hash";

std::string origin_hash(const std::string& origin, const onnx::Graph& graph) {
  const std::string graph_bytes = graph.SerializeAsString();
  return json_text(hash_text(hash_bytes(bytes_of(graph_bytes), hash_bytes(bytes_of(origin)))));
}

}  // namespace

void record_origin(const Metadata& origin, onnx::Model& file) {
  const std::string text = json_text(origin);
  for (const auto& [key, value] : Metadata{{kOriginKey, text}, {kOriginHashKey, origin_hash(text, file.graph())}}) {
    onnx::KeyValue& entry = *file.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
}

Metadata recorded_origin(const onnx::Model& file) try {
  Metadata entries;
  for (const onnx::KeyValue& entry : file.metadata_props()) entries[entry.key()] = entry.value();
  if (!entries.contains(kOriginKey) || entries[kOriginHashKey] != origin_hash(entries[kOriginKey], file.graph()))
    return {};
  return parse_json(entries[kOriginKey]).get<Metadata>();
} catch (const Json::exception&) {
  throw Error("its metadata is damaged", "export it again");
}

}  // namespace convoy
