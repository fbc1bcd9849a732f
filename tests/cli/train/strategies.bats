#!/usr/bin/env bats
# --sync and --compress, under a real mpirun.
# shellcheck disable=SC2016  # each rank's shell expands them
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures
load ../helpers/live_ranks

LAYERS=(convoy train --data images --model every-layer.txtpb --batch-size 23 --threads 1)
SGD=("${LAYERS[@]}" --optimizer sgd --steps 12)
ENDLESS=(convoy train --data rows --model mlp:32 --batch-size 6 --steps 1000000000 --threads 1 --keep 0 -o out)

# resumes_as_unbroken RANKS... -- COMMAND...: a step on each of these counts, and then the rest on two ranks.
resumes_as_unbroken() {
  local counts=() ranks
  while [[ $1 != -- ]]; do counts+=("$1") && shift; done
  succeeds mpi 2 "${@:2}" --force -o whole
  rm -rf broken
  for ranks in "${counts[@]}"; do exits 75 mpi "$ranks" "${@:2}" --resume --time-limit 0.001s -o broken; done
  succeeds mpi 2 convoy train --config broken/config.toml --resume -o broken
  says "after step ${#counts[@]}"
  check close broken/model.safetensors whole/model.safetensors
}

@test "averaging after every step of plain SGD is allreduce" {
  succeeds "${SGD[@]}" --momentum 0 -o exact
  succeeds mpi 3 "${SGD[@]}" --momentum 0 --sync average --sync-every 1 --json -o averaged
  says 'the ranks average their weights every 1 step$'
  holds '.sync == "average" and .compress == "none" and .samples > 0'
  check close averaged/model.safetensors exact/model.safetensors
}

@test "averaging follows its formulas, with a delay, an exact start and an outer optimiser" {
  train=(convoy train --data numbers --model linear --init plain-numbers.safetensors --normalize none --no-shuffle
    --epochs 3 --batch-size 20 --schedule constant --optimizer sgd --lr 0.002 --sync average --force -o out)
  succeeds mpi 2 "${train[@]}" --sync-every 8
  check averages out/model.safetensors 2 8 2 0 1 0
  succeeds mpi 3 "${train[@]}" --sync-every 3 --sync-delay 2 --exact-start 4steps --outer-lr 0.7 --outer-momentum 0.5
  check averages out/model.safetensors 3 3 2 4 0.7 0.5
}

@test "averaging with Adam has an outer momentum that follows the ranks of the run's first job" {
  train=(convoy train --data rows --model linear --steps 12 --sync average --sync-every 2 --threads 1 --resume)
  succeeds mpi 4 "${train[@]}" -o usual
  succeeds mpi 4 "${train[@]}" --outer-momentum 0.5 -o given
  succeeds mpi 4 "${train[@]}" --outer-lr 1 -o plain
  cmp {usual,given}/model.safetensors
  exits 1 check close {usual,plain}/model.safetensors
  exits 75 mpi 4 "${train[@]}" --time-limit 0.001s -o paused
  refuses 2 '--outer-momentum was 0.5 and is 0.29' "${train[@]}" --outer-momentum 0.29 -o paused
  succeeds mpi 2 "${train[@]}" -o paused
}

@test "powersgd on one rank equals it on three" {
  succeeds "${SGD[@]}" --compress powersgd:1 -o one
  succeeds mpi 3 "${SGD[@]}" --compress powersgd:1 -o three
  check close one/model.safetensors three/model.safetensors
  succeeds "${SGD[@]}" -o exact
  exits 1 check close one/model.safetensors exact/model.safetensors
}

@test "compression and averaging send less" {
  train=(mpi 2 convoy train --data rows --model "mlp:256,256" --steps 64 --keep 0 --force --json -o out)
  succeeds "${train[@]}"
  exact=$(jq .bytes_sent <<<"$output")
  succeeds "${train[@]}" --compress f16
  exact=$((exact - 64 * SCALAR_BYTES))
  holds "((.bytes_sent - 64 * $SCALAR_BYTES) / $exact - 0.5 | fabs) < 0.001"
  succeeds "${train[@]}" --compress powersgd:2
  holds ".bytes_sent < $exact / 20 and .compress == \"powersgd:2\""
  succeeds "${train[@]}" --sync average --compress bf16
  # Two averages in 16 bits, and the exact means of the first checkpoint and of the final model.
  holds "(.bytes_sent / $exact * 64 - 3 | fabs) < 0.001"
}

@test "powersgd resumes on any number of ranks, with its factors and its residual" {
  resumes_as_unbroken 3 1 2 -- "${SGD[@]}" --compress powersgd:1
}

@test "averaging resumes with its anchor and its outer momentum" {
  resumes_as_unbroken 3 1 2 -- "${SGD[@]}" --momentum 0 --sync average --sync-every 1 --outer-momentum 0.5
  # Within an interval too, where there is one replica.
  train=("${SGD[@]}" --sync average --sync-every 3 --exact-start 1steps --outer-lr 0.5 --outer-momentum 0.5 --resume)
  succeeds "${train[@]}" -o alone
  for _ in {1..8}; do exits 75 "${train[@]}" --time-limit 0.001s -o stopped; done
  succeeds "${train[@]}" -o stopped
  check close alone/model.safetensors stopped/model.safetensors
}

@test "async resumes on any number of ranks, with every server's part of the optimiser" {
  resumes_as_unbroken 3 1 2 -- "${LAYERS[@]}" --steps 12 --sync async --staleness 0
}

# bats test_tags=alone
@test "async on eight ranks scores within a point of exact training, with default options" {
  fashion=/usr/share/datasets/fashion-mnist
  [[ -d $fashion ]] || skip "this needs Fashion-MNIST, from scripts/setup data"
  convoy shard "$fashion/train-images-idx3-ubyte.gz" --label-file "$fashion/train-labels-idx1-ubyte.gz" -q -o fashion
  convoy shard "$fashion/t10k-images-idx3-ubyte.gz" --label-file "$fashion/t10k-labels-idx1-ubyte.gz" -q -o test
  for optimizer in sgd adam; do
    train=(convoy train --data fashion --val test --model "mlp:64,64" --optimizer "$optimizer" --epochs 1 --force --json -o out)
    succeeds "${train[@]}"
    exact=$(jq .val.accuracy <<<"$output")
    succeeds mpi 8 "${train[@]}" --sync async
    holds ".val.accuracy > $exact - 0.01"
  done
}

@test "hogwild stops on a signal, and resumes on other threads" {
  start_job out/resume.safetensors "${ENDLESS[@]}" --sync hogwild --threads 3
  kill -s USR1 "$job"
  exits_with=0 && wait "$job" || exits_with=$?
  job=
  ((exits_with == 75))
  step=$(convoy inspect out --verify --json | jq .step)
  exits 75 "${ENDLESS[@]}" --sync hogwild --threads 2 --resume --time-limit 0.001s --json
  holds ".steps == $step + 1"
}

@test "a finished run of each kind can be extended" {
  for options in '--sync average --sync-every 4 --compress powersgd:1' '--sync async' '--compress bf16'; do
    read -ra flags <<<"$options"
    succeeds mpi 2 "${LAYERS[@]}" "${flags[@]}" --steps 6 --force -o out
    succeeds mpi 3 "${LAYERS[@]}" "${flags[@]}" --steps 12 --resume --json -o out
    holds '.finished and .steps == 12'
  done
}

@test "a signal to one rank stops them all, long before the next average" {
  for options in '--sync average --sync-every 1000000000' '--sync async'; do
    read -ra flags <<<"$options"
    rm -rf out
    start_ranks 3 "${ENDLESS[@]}" "${flags[@]}"
    soon test -e out/resume.safetensors
    signal_ranks USR1 pid.2
    job_ends 75
    describes out '.step >= 17 and .finished == false'
  done
}

@test "the watchdog names a frozen rank, whatever the strategy" {
  for options in '--sync average --sync-every 8' '--sync async' '--compress powersgd:1'; do
    read -ra flags <<<"$options"
    rm -rf out
    start_ranks 3 "${ENDLESS[@]}" "${flags[@]}" --timeout 3s
    soon test -e out/resume.safetensors
    signal_ranks STOP pid.2
    job_ends 1
    says '^train: rank 2 on .* has been silent'
    exits 75 mpi 2 "${ENDLESS[@]}" "${flags[@]}" --resume --time-limit 0.001s
  done
}

@test "a GPU averages and compresses as the CPU does, and refuses to deal out steps" {
  use_stand_in
  for options in '--sync average --sync-every 4 --exact-start 2steps' '--compress powersgd:1'; do
    read -ra flags <<<"$options"
    for device in cpu cuda; do succeeds mpi 2 "${SGD[@]}" "${flags[@]}" --device "$device" --force -o "$device"; done
    check close cuda/model.safetensors cpu/model.safetensors
  done
  refuses 2 '--sync async does not run on a GPU' "${SGD[@]}" --sync async --device cuda -o out
  succeeds "${SGD[@]}" --device cuda --forecast 1,4 --link 1gbit --json
  holds 'all(.forecast[]; .compute_seconds > 0)'
}

@test "options that cannot go together are refused, with the reason" {
  train=("${SGD[@]}" -o out)
  refuses 2 '--reproducible cannot go with --sync async, whose result depends on who' "${train[@]}" --sync async --reproducible
  refuses 2 '--sync average, whose result depends on the number of ranks' "${train[@]}" --sync average --reproducible
  refuses 2 '--reproducible cannot go with --compress bf16' "${train[@]}" --compress bf16 --reproducible
  refuses 2 '--sync-every is for --sync average, and --sync is allreduce' "${train[@]}" --sync-every 4
  refuses 2 '--staleness is for --sync async' "${train[@]}" --sync average --staleness 4
  refuses 2 '--sync-delay must be below --sync-every, 32' "${train[@]}" --sync average --sync-delay 32
  refuses 2 '--outer-momentum must be below 1' "${train[@]}" --sync average --outer-momentum 1
  refuses 2 '--outer-lr must be above 0' "${train[@]}" --sync average --outer-lr 0
  refuses 2 '--exact-start "soon" is not' "${train[@]}" --sync average --exact-start soon
  refuses 2 'hogwild, which sends nothing' "${train[@]}" --sync hogwild --compress f16
  refuses 2 'async makes none' "${train[@]}" --sync async --compress f16
  refuses 2 '--profile cannot go with --sync hogwild' "${train[@]}" --sync hogwild --profile
  refuses 2 '--precision f16 cannot go with --compress' "${train[@]}" --compress f16 --precision f16
  refuses 2 'needs a rank from 1 to 64' "${train[@]}" --compress powersgd
  refuses 2 'threads of one process, and there are 2 ranks' mpi 2 "${train[@]}" --sync hogwild
  refuses 2 'each of the 3 ranks needs samples' mpi 3 "${train[@]}" --sync average --batch-size 2
  refuses 1 'values of --sync differ' mpi 1 "${train[@]}" : -np 1 "${train[@]}" --sync average
}

@test "a run does not resume with another strategy" {
  exits 75 "${SGD[@]}" --sync average --resume --time-limit 0.001s -o out
  refuses 2 '--sync was average and is allreduce' "${SGD[@]}" --sync allreduce --resume -o out
  refuses 2 '--sync-every was 32 and is 8' "${SGD[@]}" --sync average --sync-every 8 --resume -o out
  refuses 2 '--compress was none and is bf16' "${SGD[@]}" --sync average --compress bf16 --resume -o out
}
