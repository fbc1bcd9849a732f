#!/usr/bin/env bats
# Mostly empty images and sparse rows, from shard to eval.
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures

TRACKS=(convoy train --data events --model tracks.txtpb --batch-size 5 --optimizer sgd --lr 0.01 --steps 4 --no-shuffle
  --threads 1)
WIDE=(convoy train --data wide --model mlp:20 --batch-size 13 --steps 7)
PLAIN=("${WIDE[@]}" --optimizer sgd --momentum 0)

sparse() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/sparse.py" "$@"
}

make_events() {
  sparse events
  convoy shard "${1:-events.npy}" --label-file kinds.npy --no-shuffle -q -o events
  cat >tracks.txtpb <<'END'
layer { name: "conv1" conv { channels: 8 kernel: 3 padding: 1 } }
layer { tanh {} }
layer { max_pool { kernel: 2 } }
layer { name: "conv2" conv { channels: 8 kernel: 3 stride: 2 } }
layer { tanh {} }
layer { avg_pool { kernel: 4 } }
layer { flatten {} }
layer { name: "fc" dense {} }
END
}

make_rows() {
  sparse rows
  convoy shard csr.npz --label-file kinds.npy --no-shuffle -q -o wide
}

# reads_as ARRAY ARGUMENT...: sharding gives that array's samples.
reads_as() {
  succeeds convoy shard "${@:2}" --no-shuffle --force -o found
  convoy inspect found --npy - >found.npy
  sparse equal found.npy "$1"
  describes found '.classes | [.[]] == [20, 20, 20]'
}

# evaluates_as_dense RUN DATA
evaluates_as_dense() {
  succeeds convoy eval "$1" --data "$2" --disable sparse --json
  local loss
  loss=$(jq .loss <<<"$output")
  succeeds mpi 2 convoy eval "$1" --data "$2" --json
  holds "(.loss - $loss | fabs) < 1e-5"
}

@test "events read alike as dense arrays and as coordinate lists, and their zeros take no room" {
  need_readers hdf5
  sparse events
  reads_as events.npy events.npy --label-file kinds.npy
  (($(stat -c %s found/*.shard) < 10000))
  reads_as events.npy events.h5 --label kind
  reads_as events.npy list.npy --coordinates 128x160 --label-file kinds.npy
  for file in list.{csv,npz,h5}; do reads_as events.npy "$file" --coordinates 128x160 --label kind; done
  reads_as one-full.npy one-full.npy --label-file kinds.npy
}

@test "a bad coordinate names its line and its event" {
  shard=(convoy shard bad.csv --coordinates 4x6 --label kind -o out)
  write() { printf '%s\n' event,row,column,value,kind a,1,2,3,x b,3,5,1,y "$1" >bad.csv; }
  write a,4,0,1,x
  refuses 1 'bad.csv, event a, line 4: its row is 4, and not a whole number from 0 to 3' "${shard[@]}"
  write a,0,1.5,1,x
  refuses 1 'line 4.*its column is 1.5' "${shard[@]}"
  write a,1,2,7,x
  refuses 1 'line 4: row 1, column 2 is also at line 2' "${shard[@]}"
  write b,0,0,inf,y
  refuses 1 'line 4.*its value is not a finite number' "${shard[@]}"
  write b,0,0,1,x
  refuses 1 'line 4: its target is' "${shard[@]}"
  succeeds "${shard[@]}" --skip-bad
  describes out '.samples == 1'
}

@test "a list that would merge events or mislabel them is refused" {
  sparse events
  shard=(convoy shard --coordinates 128x160 -o out)
  refuses 1 'has a target for each of its .* entries' "${shard[@]}" list.npz --label entry_kind
  refuses 1 'has the array "plane", but --coordinates has one channel' "${shard[@]}" planes.npz
  refuses 1 'entry 1: its event has too many digits' "${shard[@]}" long-names.npy
  printf '%s\n' event,plane,row,col,value 7,0,1,1,2 7,1,1,2,3 >planes.csv
  refuses 1 'has the column "plane", but' "${shard[@]}" planes.csv
  succeeds convoy shard planes.csv --coordinates 2x4x4 -o out
  describes out '.shape == [2, 4, 4] and .input_statistics.max == [2, 3]'
}

@test "skipping the background gives the dense weights, on any ranks, with a full image too" {
  make_events one-full.npy
  succeeds "${TRACKS[@]}" --disable sparse -o dense
  succeeds "${TRACKS[@]}" -o one
  says 'background is skipped in the first [0-9] layers'
  succeeds mpi 3 "${TRACKS[@]}" --micro-batch 1 --val events -o three
  check close dense/model.safetensors {one,three}/model.safetensors
  evaluates_as_dense one events
}

@test "a run on sparse images resumes, on either path" {
  make_events
  succeeds "${TRACKS[@]}" -o whole
  exits 75 "${TRACKS[@]}" --time-limit 0.001s -o broken
  exits 75 "${TRACKS[@]}" --resume --disable sparse --time-limit 0.001s -o broken
  sed -i /^disable/d broken/config.toml
  succeeds mpi 2 "${TRACKS[@]}" --resume -o broken
  says 'after step 2'
  says 'background is skipped'
  check close {whole,broken}/model.safetensors
}

@test "augmented images take the dense path, and train says so" {
  make_events
  succeeds "${TRACKS[@]}" --augment hflip -o out
  says 'takes the dense path: --augment'
}

@test "scipy's formats read alike, and a bad entry names its row" {
  sparse rows
  for file in {csr,csc,coo}.npz; do reads_as matrix.npy "$file" --label-file kinds.npy; done
  shard=(convoy shard --label-file kinds.npy -o out)
  refuses 1 'twice.npz, row 0 .*column 0 twice' "${shard[@]}" twice.npz
  refuses 1 'outside.npz, row 0 .*entry 2.*its column is 900' "${shard[@]}" outside.npz
  refuses 1 'unordered.npz .*indptr is out of order' "${shard[@]}" unordered.npz
  refuses 1 'bsr.npz .*not csr, csc or coo' "${shard[@]}" bsr.npz
}

@test "sparse rows give the dense weights under every optimiser" {
  make_rows
  for optimizer in "sgd --momentum 0" "sgd --momentum 0 --clip-norm 0.05" sgd "adamw --weight-decay 0.1"; do
    read -ra options <<<"--force --optimizer $optimizer"
    succeeds "${WIDE[@]}" "${options[@]}" --disable sparse -o dense
    succeeds "${WIDE[@]}" "${options[@]}" --threads 2 --val wide -o one
    says 'the first layer takes sparse rows'
    succeeds mpi 3 "${WIDE[@]}" "${options[@]}" --threads 1 --micro-batch 2 -o three
    check close {dense,one,three}/model.safetensors
    evaluates_as_dense one wide
  done
}

@test "a table's column of many categories gives the dense weights, and the same bits on any ranks" {
  awk 'BEGIN {
    print "size,shop,day,colour,price"
    for (i = 0; i < 3000; i++)
      printf "%s,%s,2024-%02d-%02d,c%d,%d\n", i % 11 ? i % 97 / 7 : "", i % 13 ? "s" i % 1500 : "", 1 + i % 12, 1 + i % 28, i % 3, i % 89
  }' >sales.csv
  succeeds convoy shard sales.csv --regress price --categorical shop -o sales
  train=(convoy train --data sales --model mlp:20 --optimizer sgd --lr 0.01 --steps 7)
  succeeds "${train[@]}" --dry-run --json
  holds '.sparse_layers == 1'
  succeeds "${train[@]}" --disable sparse -o dense
  succeeds "${train[@]}" -o one
  succeeds mpi 3 "${train[@]}" --threads 1 -o three
  check close {dense,one}/model.safetensors
  cmp {one,three}/model.safetensors
  evaluates_as_dense one sales
}

@test "a rank may have no rows in a step" {
  make_rows
  train=(convoy train --data wide --model linear --batch-size 2 --steps 5 --sparse-updates --threads 1)
  succeeds "${train[@]}" -o one
  succeeds mpi 3 "${train[@]}" -o three
  check close {one,three}/model.safetensors
}

@test "ranks exchange only what a batch touched" {
  make_rows
  succeeds mpi 2 "${PLAIN[@]}" --disable sparse --json -o dense
  bytes=$(jq .bytes_sent <<<"$output")
  succeeds mpi 2 "${PLAIN[@]}" --json -o out
  says 'updates only the weights of their columns'
  holds ".bytes_sent > 0 and .bytes_sent < $bytes / 10"
}

@test "--sparse-updates follows its formulas, through a resume on other ranks" {
  make_rows
  for optimizer in sgd adam; do
    train=(convoy train --data wide --model linear --init start.safetensors --normalize none --no-shuffle --epochs 2
      --batch-size 10 --schedule constant --lr 0.1 --weight-decay 0.01 --optimizer "$optimizer" -o "$optimizer")
    exits 75 mpi 3 "${train[@]}" --sparse-updates --time-limit 0.001s
    fails 2 'sparse-updates was true' "${train[@]}" --sparse-updates=false --resume
    succeeds "${train[@]}" --sparse-updates --resume
    sparse lazy "$optimizer/model.safetensors" "$optimizer"
  done
  refuses 2 'sparse-updates cannot be used: the data is not sparse rows' \
    convoy train --data rows --model linear --sparse-updates -o out
  refuses 2 'sparse-updates cannot be used: .*whole models' "${WIDE[@]}" --sparse-updates --sync average -o out
}

@test "sparse rows resume on the dense path, and back" {
  make_rows
  succeeds "${PLAIN[@]}" -o whole
  exits 75 "${PLAIN[@]}" --time-limit 0.001s -o broken
  exits 75 "${PLAIN[@]}" --resume --disable sparse --time-limit 0.001s -o broken
  succeeds "${PLAIN[@]}" --resume -o broken
  check close {whole,broken}/model.safetensors
}

@test "sparse images and rows have the same bits on any ranks" {
  make_events
  succeeds "${TRACKS[@]}" -o one
  succeeds mpi 3 "${TRACKS[@]}" -o three
  cmp {one,three}/model.safetensors
  make_rows
  succeeds "${WIDE[@]}" --sparse-updates --clip-norm 0.1 --threads 2 --force -o one
  succeeds mpi 3 "${WIDE[@]}" --sparse-updates --clip-norm 0.1 --threads 1 --force -o three
  cmp {one,three}/model.safetensors
}

@test "hogwild learns sparse rows" {
  make_rows
  succeeds convoy train --data wide --model mlp:20 --batch-size 4 --epochs 30 --optimizer sgd --momentum 0 --lr 0.2 \
    --sync hogwild --threads 2 -o out
  says 'updates only the weights of their columns'
  succeeds convoy eval out --data wide --json
  holds '.accuracy > 0.95'
}

@test "a model of millions of columns keeps its scaling" {
  printf '0 1:4 5000000:2\n1 7:8\n' >wide.txt
  convoy shard wide.txt -q -o wide
  succeeds convoy train --data wide --val wide --model linear --optimizer sgd --momentum 0 --lr 1 --steps 3 --keep 0 -o out
  succeeds convoy eval out --data wide --json
  logged out "map(.val.loss // empty) | last - $(jq .loss <<<"$output") | fabs < 1e-6"
}

@test "a GPU takes the dense path, and says so" {
  make_rows
  succeeds "${PLAIN[@]}" -o cpu
  use_stand_in
  succeeds "${PLAIN[@]}" --device cuda -o gpu
  says 'takes the dense path: only --device cpu'
  check close {cpu,gpu}/model.safetensors
  make_events
  succeeds "${TRACKS[@]}" --device cpu --force -o cpu
  succeeds "${TRACKS[@]}" --device cuda --force -o gpu
  says 'takes the dense path: only --device cpu'
  check close {cpu,gpu}/model.safetensors
}

@test "agaricus reaches an accuracy of 0.99" {
  [[ -n ${CONVOY_TEST_DATA:-} ]] || skip "CONVOY_TEST_DATA is not set"
  convoy shard "$CONVOY_TEST_DATA/libsvm/agaricus.txt.train" -q -o train
  convoy shard "$CONVOY_TEST_DATA/libsvm/agaricus.txt.test" --like train -q -o test
  convoy train --data train --model mlp:64 -q -o out
  succeeds convoy eval out --data test --json
  echo "# agaricus: accuracy $(jq .accuracy <<<"$output")" >&3
  holds '.accuracy >= 0.99'
}
