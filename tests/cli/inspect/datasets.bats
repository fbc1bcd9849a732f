#!/usr/bin/env bats
# How the tools read data sets, and what inspect says of them and of models and runs.

load ../helpers/fixtures

@test "inspect describes a data set" {
  describes images '.kind == "dataset" and .samples == 53 and .shards == 1 and .shape == [1, 8, 8]
    and .dtype == "uint8" and .classes == {"0": 18, "1": 18, "2": 17} and .target_statistics == null'
  holds ".bytes == $(stat -c %s "images/$SHARD") and (.fingerprint | test(\"^[0-9a-f]{16}$\"))"
  succeeds convoy inspect images
  says_nothing
  [[ $output == *'53 (uint8 [1, 8, 8], 3 classes)'* ]]
}

@test "a data set's statistics over several shards are NumPy's" {
  convoy shard x.npy --shards 3 -o out
  check statistics "$(convoy inspect out --json | jq .input_statistics)" x.npy
}

@test "inspect describes a model, plain weights and a run" {
  describes run/model.safetensors '.kind == "model" and .input_shape == [6] and has("columns") and .targets == null
    and .classes == [range(7) | tostring] and .loss == "cross-entropy" and .preprocessing.normalize == "auto"
    and .parameters == 49 and [.tensors[].shape] == [[7, 6], [7]] and .provenance.step == 18'
  holds ".provenance.data == $(convoy inspect rows --json | jq .fingerprint)"
  describes plain-numbers.safetensors '.kind == "weights" and .parameters == 14'
  describes run '. == {kind: "run", step: 18, finished: true}'
  rm run/{model,best,epoch-0003}.safetensors
  describes run '. == {kind: "run", step: 18, finished: false}'
  rm run/resume*.safetensors
  describes run '. == {kind: "run", step: 12, finished: false}'
}

@test "a model's graph is a network file" {
  convoy train --data images --model every-layer.txtpb --steps 2 -o first
  convoy inspect first/model.safetensors --json | jq -r .graph >graph.txtpb
  succeeds convoy train --data images --model graph.txtpb --steps 2 -o second
  cmp {first,second}/model.safetensors
}

@test "inspect --verify finds damage in a block or in an old epoch file" {
  succeeds convoy inspect rows --verify
  [[ $output == *'checksums '*right* ]]
  succeeds convoy inspect run --verify
  damage "rows/$SHARD" 500
  refuses 1 "rows/$SHARD is damaged: block 1.*checksum" convoy inspect rows --verify
  damage run/epoch-0001.safetensors -8
  refuses 1 'epoch-0001.safetensors is damaged' convoy inspect run --verify
}

@test "data sets are read together, with their classes joined by name" {
  convoy shard x.npy --label-file classes-sorted.npy -o letters
  succeeds convoy inspect letters rows --json
  holds '.samples == 202 and .shards == 2 and (.classes | length == 9 and .g == 66)'
  refuses 1 'images.* holds uint8.* but rows.* holds float32' convoy inspect rows images
  refuses 1 'are the same shard' convoy inspect rows "rows/$SHARD"
}

@test "a lost shard is an error in a folder, and a warning among named files" {
  convoy shard x.npy --shards 3 -o out
  rm out/part-0002-of-0003.shard
  refuses 1 'shard 2 of 3 is missing' convoy inspect out
  succeeds convoy inspect out/*.shard --quiet --json
  says 'warning: shard 2 of 3 is missing'
  holds '.shards == 2'
}

@test "a folder of splits is refused with the names of its data sets" {
  convoy shard x.npy --split train=0.5,val=0.5 -o out
  refuses 1 'out holds no shards' convoy inspect out
  says 'hint: .*out/train, out/val'
}

@test "train and eval refuse a missing, foreign, cut, corrupt or newer shard" {
  head -c -100 "rows/$SHARD" >cut.shard
  for part in version:8 header:30 block:500 trailer:-40; do
    cp "rows/$SHARD" "${part%:*}.shard"
    damage "${part%:*}.shard" "${part#*:}"
  done
  for problem in 'absent: No such file' 'x.npy is not a convoy shard' 'cut.shard is cut short' \
    'version.shard has shard format' 'header.shard is damaged: the header' 'block.shard is damaged: block 1' \
    'trailer.shard is damaged: the trailer'; do
    refuses 1 "$problem" convoy train --data "${problem%%[: ]*}" --model linear -o out
    refuses 1 "$problem" convoy eval run --data "${problem%%[: ]*}"
  done
}
