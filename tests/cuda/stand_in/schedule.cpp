#include "stand_in/schedule.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>
#include <unordered_set>

#include "stand_in/calls.h"
#include "stand_in/settings.h"

namespace stand_in {
namespace {

using NodeSet = std::unordered_set<const Node*>;

/// How long a collective that waits for a peer holds up the work that is planned after it but does not need it.
constexpr std::chrono::milliseconds kPatience{500};

struct Schedule {
  std::map<int64_t, NodePtr> pending;
  int64_t submitted = 0;
  int64_t operations = 0;
};

bool is_done(const NodePtr& node) { return !node || node->done; }
bool all_done(const Nodes& nodes) { return std::all_of(nodes.begin(), nodes.end(), is_done); }

/// These nodes and all that they depend on, less what is done or in `known`.
Nodes with_ancestors(Nodes stack, const NodeSet& known) {
  Nodes found;
  NodeSet seen;
  while (!stack.empty()) {
    NodePtr node = std::move(stack.back());
    stack.pop_back();
    if (is_done(node) || known.contains(node.get()) || !seen.insert(node.get()).second) continue;
    stack.insert(stack.end(), node->after.begin(), node->after.end());
    found.push_back(std::move(node));
  }
  return found;
}

/// One stream runs as far ahead as it can, taking from the others only what it waits for; then the next. Each level of
/// the recursion leaves out one stream.
void put_in_order(Nodes nodes, NodeSet& placed, Nodes& plan) {
  const int64_t sign = settings().early ? -1 : 1;
  std::sort(nodes.begin(), nodes.end(), [&](const NodePtr& a, const NodePtr& b) {
    return std::pair(sign * a->stream, a->number) < std::pair(sign * b->stream, b->number);
  });
  for (const NodePtr& node : nodes) {
    if (!placed.insert(node.get()).second) continue;
    put_in_order(with_ancestors(node->after, placed), placed, plan);
    plan.push_back(node);
  }
}

void finish(Node& node) {
  node.done = true;
  node.after.clear();
  node.work.reset();
  immortal<Schedule>().pending.erase(node.number);
}

/// False if the work has to wait.
bool perform(const Work& work) {
  if (std::any_of(work.uses.begin(), work.uses.end(), [](const auto& used) { return !used->live; })) {
    report_misuse(work.name, "it ran, from a graph, after its memory was freed");
    return true;
  }
  if (!work.run()) return false;
  if (++immortal<Schedule>().operations == settings().fault_at) set_fault(cudaErrorLaunchFailure);
  return true;
}

/// The work of one synchronisation.
class Drain {
 public:
  explicit Drain(const Nodes& targets) {
    Nodes nodes = with_ancestors(targets, {});
    for (const NodePtr& node : nodes) needed_.insert(node.get());
    if (settings().early) nodes = pending_on(nodes.empty() ? current_device() : nodes.front()->device);
    NodeSet placed;
    put_in_order(with_ancestors(std::move(nodes), {}), placed, plan_);
    nodes = with_ancestors(targets, placed);  // Those on other devices.
    put_in_order(std::move(nodes), placed, plan_);
  }

  /// Goes through the plan, stopping at needed work that has to wait unless it may `overtake` it.
  void run(bool overtake) {
    for (size_t i = first_; i < plan_.size(); ++i) {
      Node& node = *plan_[i];
      if (!node.done && all_done(node.after) && try_to_run(node)) finish(node);
      if (node.done && i == first_) ++first_;
      if (!node.done && !overtake && needed_.contains(&node)) return;
    }
  }

  size_t progress() const { return first_; }

 private:
  bool try_to_run(const Node& node) {
    if (!node.work || fault() != cudaSuccess) return true;
    if (!access_) access_.emplace();
    return perform(*node.work);
  }

  Nodes plan_;
  NodeSet needed_;
  size_t first_ = 0;
  std::optional<DeviceAccess> access_;
};

}  // namespace

NodePtr submit(Node node) {
  auto& schedule = immortal<Schedule>();
  const std::shared_ptr<NodePtr> sequence = node.work ? node.work->sequence : nullptr;
  if (sequence) node.after.push_back(*sequence);
  std::erase_if(node.after, is_done);
  node.number = ++schedule.submitted;
  auto submitted = std::make_shared<Node>(std::move(node));
  if (sequence) *sequence = submitted;
  schedule.pending[submitted->number] = submitted;
  return submitted;
}

Nodes pending_on(int device) {
  Nodes nodes;
  for (const auto& [number, node] : immortal<Schedule>().pending) {
    if (node->device == device) nodes.push_back(node);
  }
  return nodes;
}

void wait_for(const Nodes& targets) {
  using Clock = std::chrono::steady_clock;
  Drain drain(targets);
  drain.run(false);
  for (auto stuck_since = Clock::now(); !all_done(targets);) {
    const auto stuck_for = Clock::now() - stuck_since;
    device_mutex().unlock();
    std::this_thread::sleep_for(std::min<Clock::duration>(stuck_for / 8, std::chrono::milliseconds(2)));
    std::this_thread::yield();
    device_mutex().lock();
    const size_t before = drain.progress();
    drain.run(stuck_for > kPatience);
    if (drain.progress() != before) stuck_since = Clock::now();
  }
  require_working_device();
}

void advance(const Nodes& targets) { Drain(targets).run(true); }

}  // namespace stand_in
