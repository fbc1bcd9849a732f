#include "train/strategies/replication.h"

#include <fmt/format.h>

#include "comm/together.h"

namespace convoy {

MakeReplica open_replication(const TrainingPlan& plan, DeviceLink* link, Communicator& ranks) {
  const SyncKind kind = plan.sync.kind;
  if (plan.queue) return [&plan, link](Workshop& workshop) { return make_queued_replica(workshop, plan, link); };
  if (kind == SyncKind::Hogwild) return [&plan](Workshop& workshop) { return make_hogwild_replica(workshop, plan); };
  together(ranks, [&] {
    if (!plan.sync.is_local() || ranks.serves_threads()) return;
    throw Error(fmt::format("--sync {} needs an MPI that serves several threads at once", kSyncNames.name(kind)),
                "use one with MPI_THREAD_MULTIPLE, or --sync allreduce");
  });
  if (kind == SyncKind::Average) return open_averaging(plan, ranks);
  if (kind == SyncKind::Async && ranks.size() > 1) return open_parameter_server(plan, ranks);
  const std::shared_ptr sync = make_allreduce_sync(ranks, plan.sync, plan.gradient_layout,
                                                   plan.is_reproducible() ? std::vector<Range>() : plan.buckets());
  return [&plan, sync](Workshop& workshop) { return make_host_replica(workshop, plan, *sync); };
}

}  // namespace convoy
