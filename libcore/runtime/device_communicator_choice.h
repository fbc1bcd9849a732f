#pragma once

#include <memory>

#include "base/names.h"
#include "comm/allreduce/allreduce.h"
#include "comm/device_communicator.h"
#include "device/accelerator.h"

namespace convoy {

enum class AllreduceChoice : uint8_t { Auto, Mpi, Ring, Halving, Nccl };
constexpr EnumNames<AllreduceChoice, 5> kAllreduceChoiceNames{{"auto", "mpi", "ring", "halving", "nccl"}};

/// The settings that `choice` means for an allreduce in the host's memory.
AllreduceSettings host_settings(AllreduceChoice choice);

/// Collective, and fails on all ranks together. Auto picks NCCL. If ranks share a device or NCCL is unavailable, Auto
/// warns and sums through the host's memory and `ranks`. If queued NCCL work fails later, a thread prints the reason
/// and aborts the job. `device` and `ranks` must outlive the result, which must outlive any CapturedGraph of its calls.
std::unique_ptr<DeviceCommunicator> open_device_communicator(const Accelerator& device, Communicator& ranks,
                                                             AllreduceChoice choice = AllreduceChoice::Auto);

}  // namespace convoy
