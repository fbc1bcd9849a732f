#include <algorithm>
#include <utility>

#include "stand_in/calls.h"
#include "stand_in/streams.h"

namespace stand_in {
namespace {

struct GraphNode {
  std::shared_ptr<const Work> work;
  std::vector<int64_t> after;
  int64_t stream;  // Where it was captured, which only ranks it among work that may run in either order.
};

struct Graph {
  static constexpr const char* kKind = "graph";
  int device;
  std::vector<GraphNode> nodes;
};

struct ExecutableGraph {
  static constexpr const char* kKind = "executable graph";
  Graph graph;
  NodePtr last_launch;
};

/// Whether the origin stream has come to depend on every node.
bool all_joined(const Nodes& nodes, const NodePtr& origin_last) {
  std::vector<bool> joined(nodes.size());
  if (origin_last) joined[origin_last->number] = true;
  for (size_t i = nodes.size(); i-- > 0;) {
    if (!joined[i]) return false;
    for (const NodePtr& earlier : nodes[i]->after) joined[earlier->number] = true;
  }
  return true;
}

/// Empties the nodes, which events may still hold.
Graph take_graph(const Nodes& nodes, int device) {
  Graph graph{device};
  for (const NodePtr& node : nodes) {
    GraphNode& taken = graph.nodes.emplace_back(GraphNode{std::move(node->work), {}, node->stream});
    for (const NodePtr& earlier : std::exchange(node->after, {})) taken.after.push_back(earlier->number);
  }
  return graph;
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return runtime_call(__func__, [&] {
    const std::shared_ptr<Stream> queue = find_stream(stream);
    require(!queue->legacy, cudaErrorStreamCaptureUnsupported, "the legacy stream cannot be captured");
    require(!queue->capture, cudaErrorIllegalState, "the stream is already capturing");
    queue->capture = std::make_shared<Capture>(Capture{mode, std::this_thread::get_id(), {queue}});
    queue->last_captured = nullptr;
    active_captures().push_back(queue->capture);
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  return runtime_call(__func__, [&] {
    if (pGraph != nullptr) *pGraph = nullptr;
    const std::shared_ptr<Stream> queue = find_stream(stream);
    const std::shared_ptr<Capture> capture = queue->capture;
    require(capture != nullptr, cudaErrorIllegalState, "the stream is not capturing");
    if (capture->streams.front() != queue) {
      break_capture(*capture, cudaErrorStreamCaptureUnmatched, "the capture began on another stream");
    }
    require(capture->mode == cudaStreamCaptureModeRelaxed || capture->thread == std::this_thread::get_id(),
            cudaErrorStreamCaptureWrongThread, "the capture began on another thread");

    const bool joined = all_joined(capture->nodes, queue->last_captured);
    auto graph = std::make_shared<Graph>(take_graph(std::exchange(capture->nodes, {}), queue->device));
    for (const auto& member : std::exchange(capture->streams, {})) member->capture = nullptr;
    std::erase(active_captures(), capture);
    require(!capture->invalidated, cudaErrorStreamCaptureInvalidated, "an earlier call broke the capture");
    require(joined, cudaErrorStreamCaptureUnjoined, "a forked stream was not joined");
    if (pGraph != nullptr) Handles<Graph>::add(pGraph, std::move(graph));
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* pCaptureStatus) {
  return runtime_call(__func__, [&] {
    require(pCaptureStatus != nullptr, cudaErrorInvalidValue, "the place for the result is null");
    const std::shared_ptr<Stream> queue = find_stream(stream);
    for (const auto& capture : active_captures()) {
      const auto blocks = [&](const auto& other) { return other->blocking && other->device == queue->device; };
      require(!queue->legacy || std::none_of(capture->streams.begin(), capture->streams.end(), blocks),
              cudaErrorStreamCaptureImplicit, "a blocking stream is capturing");
    }
    *pCaptureStatus = !queue->capture               ? cudaStreamCaptureStatusNone
                      : queue->capture->invalidated ? cudaStreamCaptureStatusInvalidated
                                                    : cudaStreamCaptureStatusActive;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* pGraphExec, cudaGraph_t graph, unsigned long long flags) {
  return runtime_call(__func__, [&] {
    require(pGraphExec != nullptr && graph != nullptr, cudaErrorInvalidValue, "a null argument");
    const unsigned long long known = cudaGraphInstantiateFlagAutoFreeOnLaunch | cudaGraphInstantiateFlagUseNodePriority;
    require((flags & ~known) == 0, cudaErrorInvalidValue, "flags that are unknown, or not for this call");
    const ExecutableGraph executable{*Handles<Graph>::get(graph)};
    Handles<ExecutableGraph>::add(pGraphExec, std::make_shared<ExecutableGraph>(executable));
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    const std::shared_ptr<ExecutableGraph> executable = Handles<ExecutableGraph>::get(graphExec);
    const std::shared_ptr<Stream> queue = find_stream_on(executable->graph.device, stream);
    if (queue->capture) break_capture(*queue->capture, cudaErrorStreamCaptureUnsupported, "the stream is capturing");
    const NodePtr start = append(*queue, nullptr, {executable->last_launch});
    Nodes launched;
    for (const GraphNode& node : executable->graph.nodes) {
      Nodes after{start};
      for (const int64_t earlier : node.after) after.push_back(launched[earlier]);
      launched.push_back(submit({node.work, std::move(after), node.stream, queue->device}));
    }
    executable->last_launch = append(*queue, nullptr, launched);
    tally("graph_launches");
    note_compute_stream(queue->number);
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return runtime_call(__func__, [&] {
    require(graph != nullptr, cudaErrorInvalidValue, "the graph is null");
    Handles<Graph>::remove(graph);
  });
}

/// Launches that are pending still run.
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  return runtime_call(__func__, [&] {
    require(graphExec != nullptr, cudaErrorInvalidValue, "the graph is null");
    Handles<ExecutableGraph>::remove(graphExec);
  });
}
