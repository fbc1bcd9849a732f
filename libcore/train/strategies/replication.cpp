#include "train/strategies/replication.h"

#include <fmt/format.h>

#include "comm/together.h"

namespace convoy {

MakeStrategy open_strategy(const TrainSetup& setup, DeviceCommunicator* device_comm, Communicator& ranks) {
  const SyncKind kind = setup.sync.kind;
  if (setup.queue)
    return
        [&setup, device_comm](ExecutionContext& context) { return make_queued_strategy(context, setup, device_comm); };
  if (kind == SyncKind::Hogwild)
    return [&setup](ExecutionContext& context) { return make_hogwild_strategy(context, setup); };
  together(ranks, [&] {
    if (!setup.sync.is_local() || ranks.serves_threads()) return;
    throw Error(fmt::format("--sync {} needs an MPI that serves several threads at once", kSyncNames.name(kind)),
                "use one with MPI_THREAD_MULTIPLE, or --sync allreduce");
  });
  if (kind == SyncKind::Average) return open_averaging(setup, ranks);
  if (kind == SyncKind::Async && ranks.size() > 1) return open_parameter_server(setup, ranks);
  const std::shared_ptr sync = make_allreduce_reducer(ranks, setup.sync, setup.gradient_layout,
                                                      setup.is_reproducible() ? std::vector<Range>() : setup.buckets());
  return [&setup, sync](ExecutionContext& context) { return make_host_strategy(context, setup, *sync); };
}

}  // namespace convoy
