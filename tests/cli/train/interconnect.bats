#!/usr/bin/env bats
# Sums and training between hosts, which are network namespaces.
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures

WIDE=(convoy train --data rows --model "mlp:600,600,600:tanh" --optimizer sgd --threads 1 --keep 0 --force)

@test "hosts with several ranks each sum in memory, and then between them" {
  need_namespaces
  succeeds on_hosts 3 none mpirun --host host1:2,host2:1,host3:2 -np 5 convoy allreduce-bench -b 4 -e 4M -f 31 -n 1 -w 0 --json
  holds '.link == "shared memory and MPI" and .hosts == 3 and all(.results[]; .wrong == 0) and .bandwidth_gbytes_s > 0'
}

@test "sums that overlap the backward pass give the weights of one rank" {
  need_namespaces
  succeeds "${WIDE[@]}" --steps 6 -o alone
  succeeds on_hosts 2 none mpirun --host host1:2,host2:1 -np 3 "${WIDE[@]}" --steps 6 -o overlapped
  succeeds on_hosts 2 none mpirun -np 2 "${WIDE[@]}" --steps 6 --disable overlap -o plain
  succeeds on_hosts 2 none mpirun -np 2 "${WIDE[@]}" --steps 6 --sync async --staleness 0 -o served
  check close {alone,overlapped,plain,served}/model.safetensors
}

# bats test_tags=alone
@test "a run that waits for its network says so once, and names the cure" {
  need_namespaces
  succeeds on_hosts 2 100mbit mpirun -np 2 "${WIDE[@]}" --steps 10 --quiet --json -o out
  says 'waiting'
  says '^train: warning: the ranks spend up to [0-9]+% of their time waiting for the interconnect; --compress powersgd:4 or --sync average'
  holds '.waiting_share > 0.34'
}

# bats test_tags=alone
@test "a run that waits for the mean of each short epoch is told so" {
  need_namespaces
  succeeds on_hosts 2 100mbit mpirun -np 2 "${WIDE[@]}" --keep 1 --epochs 8 --sync average --quiet -o out
  says 'agreeing on models to validate or keep; --keep 0'
}

# bats test_tags=alone
@test "--pairs names the host whose link is slow" {
  need_namespaces
  succeeds on_hosts 3 none sh -c 'tc -n host3 qdisc add dev eth0 root tbf rate 20mbit burst 16kb latency 500ms &&
    mpirun -np 3 convoy allreduce-bench -e 8 -n 1 -w 0 --pairs'
  [[ $output == *'# Slow link: rank 0 on host1 and rank 2 on host3'*'# Every slow link ends at host3'* ]]
}
