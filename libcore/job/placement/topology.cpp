#include "job/placement/topology.h"

#include <hwloc.h>

#include <map>
#include <memory>

namespace convoy {

std::vector<CpuSet> cores_among(const CpuSet& cpus) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return {};
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology, hwloc_topology_destroy);
  // Without this flag, hwloc moves the calling thread to each processor in turn.
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  if (hwloc_topology_load(topology) != 0) return {};

  std::map<unsigned, CpuSet> by_core;
  for (const int cpu : cpus) {
    hwloc_obj_t unit = hwloc_get_pu_obj_by_os_index(topology, cpu);
    hwloc_obj_t core = unit == nullptr ? nullptr : hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, unit);
    if (core == nullptr) return {};
    by_core[core->logical_index].push_back(cpu);
  }
  std::vector<CpuSet> cores;
  cores.reserve(by_core.size());
  for (auto& [index, own] : by_core) cores.push_back(std::move(own));
  return cores;
}

}  // namespace convoy
