#pragma once

#include <memory>

#include "base/names.h"
#include "comm/allreduce/allreduce.h"
#include "comm/device_communicator.h"
#include "device/accelerator.h"

namespace convoy {

enum class LinkChoice : uint8_t { Auto, Mpi, Ring, Halving, Nccl };
constexpr EnumNames<LinkChoice, 5> kLinkChoiceNames{{"auto", "mpi", "ring", "halving", "nccl"}};

/// For arrays in the host's memory.
AllreduceSettings host_settings(LinkChoice choice);

/// Collective, and fails on all ranks together. Auto is NCCL, unless some ranks share a device or it is not to be had;
/// then the arrays go through the host and `ranks`, and that is said. If NCCL later fails in queued work, a thread says
/// why and aborts the job. `device` and `ranks` must outlive the link, and it must outlive any Recording of its calls.
std::unique_ptr<DeviceCommunicator> open_device_communicator(const Accelerator& device, Communicator& ranks,
                                                             LinkChoice choice = LinkChoice::Auto);

}  // namespace convoy
