#include "comm/activity.h"

#include <atomic>

namespace convoy {
namespace {

std::atomic<int64_t> current_step;
std::atomic<int64_t> crossings_made;
std::atomic<Stage> current_stage;

}  // namespace

void enter_stage(Stage stage, int64_t step) {
  current_step.store(step, std::memory_order_relaxed);
  current_stage.store(stage, std::memory_order_relaxed);
}

Exchanging::Exchanging() { crossings_made.fetch_add(1, std::memory_order_relaxed); }

Exchanging::~Exchanging() { crossings_made.fetch_add(1, std::memory_order_relaxed); }

Activity current_activity() { return {current_step, crossings_made, current_stage}; }

}  // namespace convoy
