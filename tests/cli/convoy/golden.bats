#!/usr/bin/env bats
# Files that earlier releases wrote; see tests/golden/README.md.
# shellcheck disable=SC2154  # `run` sets stderr

load ../helpers/fixtures

same_predictions() {
  diff <(cut -d, -f1-3 "$1") <(cut -d, -f1-3 "$2")
  paste -d, "$1" "$2" | awk -F, 'NR > 1 && ($4 - $9) ^ 2 > 1e-10 { exit 1 }'
}

@test "a shard and a model of format 1 open and give the recorded score" {
  cd "$REPO/tests/golden/v1"
  succeeds convoy inspect data.shard --verify --json
  holds '.samples == 24 and .shape == [2, 6, 6] and .classes == {column: 8, diagonal: 8, row: 8}'
  holds ".fingerprint == $(convoy inspect model.safetensors --json | jq .provenance.data)"

  for device in reference cpu; do
    succeeds convoy eval model.safetensors --data data.shard --device "$device" --json
    holds "[., $(cat score.json)] | .[0].confusion == .[1].confusion and (.[0].loss - .[1].loss | fabs) < 1e-5"
  done
}

@test "initial weights, the order of small data and dropout still give the recorded model" {
  golden=$REPO/tests/golden/v1
  succeeds convoy train --config "$golden/train.toml" --data "$golden/data.shard" --model "$golden/net.txtpb" -o out
  check close out/model.safetensors "$golden/model.safetensors"
}

@test "tables, images and sparse rows of format 1 give the recorded predictions" {
  golden=$REPO/tests/golden/v1
  for kind in table images sparse; do
    succeeds convoy eval "$golden/$kind.safetensors" --data "$golden/$kind.shard" --predictions "$kind.csv"
    same_predictions "$kind.csv" "$golden/$kind.csv"
  done
}

@test "dates and offsets of format 1 give the recorded predictions" {
  golden=$REPO/tests/golden/v1
  succeeds convoy eval "$golden/dates.safetensors" --data "$golden/dates.shard" --predictions dates.csv
  diff <(cut -d, -f1,2 dates.csv) <(cut -d, -f1,2 "$golden/dates.csv")
  paste -d, dates.csv "$golden/dates.csv" | awk -F, 'NR > 1 && ($3 - $6) ^ 2 > 1e-8 { exit 1 }'
}

@test "listed images of format 1 have their pixels" {
  convoy inspect "$REPO/tests/golden/v1/events.shard" --npy - >events.npy
  succeeds "$CONVOY_PYTHON" -c 'import numpy as np; x = np.load("events.npy"); print([np.argwhere(x).tolist(), x[x != 0].tolist()])'
  holds '. == [[[0, 0, 0, 0], [0, 0, 1, 1], [2, 0, 127, 126]], [1.5, 2, -4]]'
}

@test "a model of format 1 with branches and norms gives the recorded score" {
  cd "$REPO/tests/golden/v1"
  succeeds convoy eval branches.safetensors --data data.shard --json
  holds "[., $(cat branches-score.json)] | .[0].confusion == .[1].confusion and (.[0].loss - .[1].loss | fabs) < 1e-5"
}

@test "a model of format 1 with std_base64 gives the recorded predictions" {
  golden=$REPO/tests/golden/v1
  xz -d <"$golden/wide.safetensors.xz" >wide.safetensors
  succeeds convoy eval wide.safetensors --data "$golden/wide.shard" --predictions wide.csv
  same_predictions wide.csv "$golden/wide.csv"
}

@test "a paused run of format 1 of each strategy resumes to the recorded model, from its folder and its data alone" {
  golden=$REPO/tests/golden/v1
  for name in allreduce reproducible powersgd average async hogwild; do
    cp -r "$golden/paused/$name" .
    data=(--data "$golden/data.shard")
    [[ $name != allreduce ]] || data+=(--val "$golden/data.shard")
    succeeds mpi "$([[ $name == hogwild ]] && echo 1 || echo 2)" convoy train "${data[@]}" --resume -o $name
    says "resuming the run in $name after step 5"
    [[ $stderr != *"warning: $name/"* ]]
    check close $name/model.safetensors "$golden/paused/$name.safetensors"
    logged $name 'map([.step, .changed]) == [[4, null], [8, null], [12, null]]'
  done
}

@test "a paused run of format 1 with no model file resumes with its own command" {
  golden=$REPO/tests/golden/v1
  cp -r "$golden/paused/allreduce" out
  rm out/{best,epoch-0001}.safetensors
  succeeds convoy train --config "$golden/train.toml" --data "$golden/data.shard" --val "$golden/data.shard" \
    --model "$golden/net.txtpb" --resume -o out
  check close out/model.safetensors "$golden/model.safetensors"
}

@test "a sweep of format 1 goes on from its first trial" {
  cp -r "$REPO"/tests/golden/v1/{sweep,data.shard} .
  succeeds convoy sweep -o sweep --resume --json
  holds '.finished and [.trials[].value * 1e4 | round] == [9337, 2398]'
  [ ! -e sweep/trial-0001/train.log ]
  describes sweep/trial-0002/model.safetensors '.provenance.sample_order == 1'
  jq -e '.sample_order == 1' sweep/sweep.json
}

@test "a run in parts of format 1 goes on from its first round to the recorded model" {
  cp -r "$REPO"/tests/golden/v1/{parts,data.shard} .
  succeeds convoy submit --scheduler local --parts 2 --rounds 2 -- \
    train --data data.shard --model linear --epochs 2 --lr 0.1 -o parts
  lists parts/round-0001 model.safetensors
  check close parts/model.safetensors "$REPO/tests/golden/v1/parts.safetensors"
  describes parts/model.safetensors '.provenance.sample_order == 1'
}

@test "a run in parts of format 1 keeps its sample order in its first round too" {
  mkdir parts
  cp "$REPO/tests/golden/v1/parts/rounds.json" parts
  cp "$REPO/tests/golden/v1/data.shard" .
  for run in parts:1 new:2; do
    succeeds convoy submit --scheduler local --parts 2 --rounds 2 -- \
      train --data data.shard --model linear --epochs 2 --lr 0.1 -o "${run%:*}"
    describes "${run%:*}/round-0001/model.safetensors" ".provenance.sample_order == ${run#*:}"
  done
}

@test "each version of the sample order gives its recorded model on large data, on any ranks" {
  golden=$REPO/tests/golden/v2
  train=(convoy train --config "$golden/train.toml" --data "$golden/large.shard" --threads 1)
  succeeds "${train[@]}" --sample-order 1 -o 1
  succeeds mpi 3 "${train[@]}" -o 2
  for version in 1 2; do
    check close $version/model.safetensors "$golden/order-$version.safetensors"
    describes $version/model.safetensors ".provenance.sample_order == $version"
  done
  run ! check close 1/model.safetensors 2/model.safetensors
}

@test "a run that began in sample order 1 keeps that order, and so does its next round" {
  golden=$REPO/tests/golden/v2
  cp -r "$golden/paused" out
  refuses 2 'the version of the sample order was 1 and is 2' \
    convoy train --data "$golden/large.shard" --sample-order 2 --resume -o out
  one_step convoy train --data "$golden/large.shard" -o out
  succeeds convoy train --resume -o out
  check close out/model.safetensors "$golden/order-1.safetensors"

  for round in 2/2:1 1/2:2; do
    succeeds convoy train --data "$golden/large.shard" --model linear --steps 2 --init out --round "${round%:*}" --force -o next
    describes next/model.safetensors ".provenance.sample_order == ${round#*:}"
  done
}

@test "every format's present version has its golden files" {
  versions=$(grep -rhoP 'k(Shard|Model|Checkpoint|Graph|Record|SampleOrder)Version = "?\K\d+' "$REPO/libcore")
  [ "$(wc -l <<<"$versions")" -eq 6 ]
  for version in $versions; do [ -d "$REPO/tests/golden/v$version" ]; done
}

@test "tiles, masks, labels, weights and several inputs of format 2 give the recorded scores, and resume" {
  golden=$REPO/tests/golden/v3
  for name in masks labels; do
    succeeds convoy eval "$golden/$name.safetensors" --data "$golden/$name.shard" --json
    holds "[., $(cat "$golden/$name.json")] | (.[0].loss - .[1].loss | fabs) < 1e-5 and (.[0].accuracy - .[1].accuracy | fabs) < 1e-3"
  done
  cp -r "$golden/paused" .
  succeeds convoy train --resume --data "$golden/masks.shard" -o paused
  check close paused/model.safetensors "$golden/masks.safetensors"
}

@test "shards and models of text give the recorded scores, and their tokenizer still gives the same tokens" {
  golden=$REPO/tests/golden/v3
  for name in pairs story; do
    succeeds convoy eval "$golden/$name.safetensors" --data "$golden/$name.shard" --json
    holds "[., $(cat "$golden/$name.json")] | (.[0].loss - .[1].loss | fabs) < 1e-5"
  done
  succeeds convoy shard "$golden/pairs.csv" --like "$golden/pairs.safetensors" --no-shuffle -o again
  diff <(convoy inspect again --csv) <(convoy inspect "$golden/pairs.shard" --csv)
  succeeds convoy eval "$golden/pairs.safetensors" --data again
}
