#include "runtime/device_choice.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/io/console.h"
#include "base/os/machine.h"
#include "base/text.h"
#include "comm/collectives.h"
#include "comm/together.h"
#include "device/accelerator.h"

namespace convoy {
namespace {

/// Collective. Opens this rank's GPU. With Auto, returns null unless every rank has a GPU.
std::unique_ptr<Device> try_gpus(DeviceKind kind, const DeviceRequest& request, Communicator& ranks) {
  std::unique_ptr<Device> gpu;
  std::string obstacle;
  together(ranks, [&] {
    try {
      if (kind == DeviceKind::Cuda || (kind == DeviceKind::Auto && has_cuda_driver()))
        gpu = make_device(DeviceKind::Cuda, request);
    } catch (const Error& error) {
      if (kind == DeviceKind::Cuda) throw;
      obstacle = error.what();
    }
  });
  const std::vector<int> have_one = all_values<int>(ranks, gpu ? 1 : 0);
  const std::vector<std::string> obstacles = all_texts(ranks, obstacle);
  const auto lacking = std::ranges::find(have_one, 0);
  if (lacking == have_one.end() || kind != DeviceKind::Auto) return gpu;
  if (const auto first = std::ranges::find_if_not(obstacles, &std::string::empty); first != obstacles.end()) {
    note(fmt::format("--device auto chose the CPU, because {}", *first));
  } else if (std::ranges::max(have_one) > 0) {
    note(fmt::format("--device auto chose the CPU, because rank {} has no GPU", lacking - have_one.begin()));
  }
  return nullptr;
}

/// Collective.
int64_t least_free_bytes(const Accelerator& device, Communicator& ranks) {
  // This exchange comes first, so that all ranks that share a device have opened it before any reads its free memory.
  const std::vector<std::string> ids = all_texts(ranks, device.unique_id());
  const int64_t free = together(ranks, [&] { return device.free_bytes(); });
  return std::ranges::min(all_values<int64_t>(ranks, free / std::ranges::count(ids, device.unique_id())));
}

/// Throws Error if this host cannot give each of its ranks `bytes`.
void check_memory(int64_t bytes, const Placement& placement) {
  if (bytes <= memory_limit() / placement.ranks_on_host) return;
  throw Error(fmt::format("this needs {} for each rank, and {} has {} for {}", bytes_text(bytes), host_name(),
                          bytes_text(memory_limit()), count_text(placement.ranks_on_host, "rank")),
              "lower --threads, --micro-batch or, to train batch norms, --bn-group; run fewer ranks on a host; or ask "
              "for more memory");
}

}  // namespace

ChosenDevice choose_device(const ComputeOptions& options, Communicator& ranks, const Placement& placement,
                           bool is_deterministic) {
  const DeviceRequest request{options.precision, placement.local_rank, is_deterministic};
  ChosenDevice chosen{DeviceKind::Cuda, try_gpus(options.device, request, ranks)};
  if (!chosen.device) chosen.kind = options.device == DeviceKind::Auto ? DeviceKind::Cpu : options.device;
  require_agreement(ranks,
                    fmt::format("{} in {}", chosen.device ? "a GPU" : "a CPU", kPrecisionNames.name(options.precision)),
                    "the ranks' devices", "give every rank the same --device and --precision");
  if (chosen.device) {
    chosen.own_bytes = least_free_bytes(*chosen.device->accelerator(), ranks);
  } else {
    chosen.device = together(ranks, [&] { return make_device(chosen.kind, request); });
  }
  return chosen;
}

void ChosenDevice::check_room(int64_t device_bytes, int64_t host_bytes, const Placement& placement) const {
  check_memory(host_bytes + (is_accelerator() ? 0 : device_bytes), placement);
  if (!is_accelerator() || device_bytes <= own_bytes) return;
  throw Error(fmt::format("this needs {} of GPU memory for each rank, and {} on {} has {} free for one",
                          bytes_text(device_bytes), device->describe(), host_name(), bytes_text(own_bytes)),
              "lower --micro-batch or, to train batch norms, --bn-group; use --precision bf16 or f16; or see with "
              "nvidia-smi what else uses the GPU");
}

}  // namespace convoy
