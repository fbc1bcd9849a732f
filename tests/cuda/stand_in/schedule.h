#pragma once

// Work that was submitted and has not run, and the order in which it runs. Callers hold the lock.

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "stand_in/memory.h"

namespace stand_in {

struct Node;
using NodePtr = std::shared_ptr<Node>;
using Nodes = std::vector<NodePtr>;

/// One operation of a stream. A graph runs the same one at each launch.
struct Work {
  const char* name;
  /// False while it waits for another rank, and is then called again.
  std::function<bool()> run;
  Allocations uses;
  /// If set, the last node of a sequence that keeps its order across streams, as a communicator's collectives do.
  std::shared_ptr<NodePtr> sequence;
};

struct Node {
  std::shared_ptr<const Work> work;  // Null where the node only joins others.
  Nodes after;
  int64_t stream = 0;  // Streams are numbered as they are created.
  int device = 0;
  int64_t number = 0;  // Greater than that of every node in `after`.
  bool done = false;
};

/// Null entries of `node.after` are dropped.
NodePtr submit(Node node);

Nodes pending_on(int device);

/// Runs what `targets` need, letting go of the lock while it waits for other ranks. Throws if the device fails.
void wait_for(const Nodes& targets);

/// Runs as much of that as needs no waiting.
void advance(const Nodes& targets);

}  // namespace stand_in
