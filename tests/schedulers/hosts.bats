#!/usr/bin/env bats
# Where a job script puts its ranks, given a node file of two hosts, which are network namespaces; and a Slurm job of
# two nodes.
# shellcheck disable=SC2016  # the ranks expand what is in single quotes

load ../cli/helpers/fixtures
load ../cli/helpers/batch

JOB=(--nodes 2 --ranks-per-node 2 --cpus 2 -- train "${TINY_RUN[@]}" --steps 2)

prepare_hosts() {
  if ! command -v ip || ! unshare --net --mount --uts --pid --fork --mount-proc ip link add probe type bridge; then
    skip "this needs iproute2, and the right to make namespaces"
  fi
  rig_train 'echo "$OMPI_COMM_WORLD_RANK $(hostname)" >>places; exec "$train" "$@"'
}

# on_hosts COMMAND...: Open MPI learns of the hosts from the job script alone.
on_hosts() {
  succeeds env OMPI_MCA_mpi_yield_when_idle=1 timeout 120 "$REPO/tests/rigs/with-hosts" 2 none \
    env -u OMPI_MCA_orte_default_hostfile "$@"
}

# ranks_were_on HOST...
ranks_were_on() {
  [[ $(sort places | cut -d ' ' -f 2 | paste -sd ' ') == "$*" ]]
  rm places
}

@test "under PBS Pro and Torque, each node gets its ranks" {
  prepare_hosts
  for flavour in pbspro torque; do
    mock_pbs "$flavour"
    # shellcheck disable=SC2154  # mock_pbs sets it
    echo host1 host2 >"$spool/hosts"
    on_hosts rigged/submit --wait "${JOB[@]}" -o "$flavour"
    grep '4 ranks of 2 threads each' "$flavour/jobs/1/1.server.log"
    ranks_were_on host1 host1 host2 host2
  done
}

@test "under Grid Engine, ranks follow the slots, however those are spread" {
  prepare_hosts
  rigged/submit --scheduler sge --print "${JOB[@]}" -o out >job.sh
  printf '%s\n' 'host1 6 all.q@host1 UNDEFINED' 'host2 2 all.q@host2 UNDEFINED' >slots
  on_hosts SGE_ROOT="$PWD" ARC=lx-amd64 JOB_ID=7 PE_HOSTFILE="$PWD/slots" OMPI_MCA_plm_rsh_disable_qrsh=1 bash job.sh
  grep '4 ranks of 2 threads each' out/jobs/1/7.log
  ranks_were_on host1 host1 host1 host2
}

# Runs beside a Slurm of two nodes.
cancel_two_nodes() {
  export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
  local id
  id=$(convoy submit --nodes 2 -- train "$@" --steps 1000000000 --keep 0 -o out)
  saves_on out scancel "$id"
}

@test "a cancelled job of two Slurm nodes saves, though Open MPI's daemon is signalled too" {
  prepare_hosts
  export -f cancel_two_nodes saves_on eventually step_of has_logged_beyond has_saved_beyond
  succeeds env WITH_SLURM_NODES=2 "$REPO/tests/rigs/with-slurm" bash -ec 'cancel_two_nodes "$@"' bash "${TINY_RUN[@]}"
  grep 'on 2 hosts (node1, node2)' out/jobs/1/1.log
}
