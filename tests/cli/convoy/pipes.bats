#!/usr/bin/env bats
# Tools joined by pipes.

load ../helpers/fixtures

# Runs a line of shell, which fails if any part of it does.
pipeline() (
  set -o pipefail
  eval "$1"
)

@test "shard -o - feeds eval --data -, alone and under mpirun" {
  expected=$(convoy eval run --data val --json | jq -c .confusion)
  for launcher in '' 'mpi 2'; do
    succeeds pipeline "convoy shard x-val.npy --label-file classes-val.npy -o - |
      $launcher convoy eval run --data - --json"
    says '^standard output: 150 samples'
    holds ".confusion == $expected"
  done
}

@test "merge-weights -o - feeds eval -, alone and under mpirun" {
  convoy merge-weights run --last 2 -o merged.safetensors
  for launcher in '' 'mpi 2'; do
    succeeds pipeline "convoy merge-weights run --last 2 -o - | $launcher convoy eval - --data val --json"
    says 'wrote the mean'
    check scores "$output" merged.safetensors x-val.npy classes-val.npy
  done
}

@test "with -o -, stdout has only the file, unshuffled, and --json goes to stderr" {
  convoy shard x.npy --label-file classes.npy -o - --json >piped.shard 2>results.json
  cmp piped.shard "rows/$SHARD"
  jq -e '.samples == 101' results.json
}

@test "shard, train, merge-weights and inspect read stdin" {
  succeeds pipeline 'gzip <x.npy | convoy shard - --label-file classes.npy --no-shuffle -o piped'
  cmp "piped/$SHARD" "rows/$SHARD"
  succeeds pipeline "cat rows/$SHARD | convoy train --data - --val val --model linear --epochs 3 --batch-size 20 --lr 0.05 -o out"
  cmp out/model.safetensors run/model.safetensors
  succeeds pipeline 'cat mixed-1.safetensors | convoy merge-weights - mixed-2.safetensors -o merged.safetensors'
  check mean merged.safetensors mixed-{1,2}.safetensors
  succeeds pipeline "cat rows/$SHARD | convoy inspect - --verify --json"
  holds '.samples == 101'
  succeeds pipeline 'cat run/model.safetensors | convoy inspect - --json'
  holds '.kind == "model"'
}

@test "a cut or empty stream is an error" {
  refuses 1 'standard input is cut short' pipeline "head -c -30 rows/$SHARD | convoy eval run --data -"
  refuses 1 'standard input.* cut short' pipeline 'head -c -30 run/model.safetensors | convoy eval - --data val'
  refuses 1 'standard input is empty' pipeline 'true | convoy eval - --data val'
}

@test "a closed pipe ends a tool quietly" {
  # The shell opens both ends and closes the reading one, so no write can get through.
  mkfifo pipe
  for command in 'shard x.npy --label-file classes.npy -o -' 'merge-weights run --last 2 -o -' 'inspect rows' \
    'eval run/model.safetensors --data val --device cpu'; do
    exits 141 pipeline "exec 7<>pipe 8>pipe 7<&-; env --default-signal=PIPE convoy $command >&8"
    says_nothing
  done
}

@test "what a pipe cannot carry is a usage error" {
  refuses 2 'standard input' convoy eval - --data - </dev/null
  refuses 2 'standard input' convoy shard - --label-file - -o out </dev/null
  refuses 2 'a pipe carries one shard' convoy shard x.npy --shards 2 -o -
  refuses 2 'a run is a folder' convoy train --data rows --model linear -o -
}

@test "--like remembers what stood for a missing value" {
  printf 'x,y\n1.5,a\n-999,b\n7,a\n' >t.csv
  convoy shard t.csv --label y --missing -999 -o t
  convoy train --data t --model linear -o model
  convoy shard t.csv --like model -o again
  describes again '.missing.x == 1'
}

@test "the targets of a text file keep their header's names" {
  printf 'x\n1.5\n7\n' >t.csv
  printf 'price,area\n10.5,2\n30,4\n' >targets.csv
  convoy shard t.csv --regress-file targets.csv -o t
  describes t '.targets == ["price", "area"]'
}
