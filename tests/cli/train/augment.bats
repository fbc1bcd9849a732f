#!/usr/bin/env bats
# train --augment. tests/pytorch/test_recipes.py holds the pixels and their odds to torchvision's.

load ../helpers/fixtures

ALL=hflip,vflip,crop:2,resized-crop:0.3
SHORT=(--model cnn --epochs 2 --batch-size 10 --optimizer sgd -q)

@test "1, 2 and 3 ranks agree under --augment, for arrays and for files" {
  tuning class_folder grey
  succeeds convoy shard grey -o files
  for data in images files; do
    for ranks in 1 2 3; do
      succeeds mpi "$ranks" convoy train --data "$data" "${SHORT[@]}" --augment "$ALL" --micro-batch "$ranks" \
        -o "$data-$ranks"
    done
    check close "$data"-{1,2,3}/model.safetensors
  done
}

@test "each augmentation changes the result, and none does not" {
  succeeds convoy train --data images "${SHORT[@]}" -o plain
  for name in hflip vflip crop:1 resized-crop; do
    succeeds convoy train --data images "${SHORT[@]}" --augment "$name" -o "$name"
    differ {plain,"$name"}/model.safetensors
  done
  succeeds convoy train --config hflip/config.toml --augment none -o none
  cmp {plain,none}/model.safetensors
}

@test "each epoch and each seed draws anew, and validation is not augmented" {
  succeeds convoy train --data images "${SHORT[@]}" -o start
  for seed in 0 1; do
    succeeds convoy train --data images --val images --model start --lr 0 --epochs 2 --no-shuffle --augment "$ALL" \
      --seed "$seed" -o "seed-$seed"
  done
  succeeds convoy eval start --data images --json
  plain=$(jq .loss <<<"$output")
  logged seed-0 ".[0].loss != .[1].loss and all(.val.loss - $plain | fabs < 1e-6)"
  logged seed-1 ".[0].loss != $(jq -s '.[0].loss' seed-0/metrics.jsonl)"
}

@test "--augment refuses rows and tables" {
  refuses 2 '--augment is for images, signals and volumes, but rows has float32 \[6\]' \
    convoy train --data rows --model linear --augment hflip -o out
  printf 'a,b,y\n1.5,u,p\n2.5,v,q\n0.5,u,q\n' >table.csv
  succeeds convoy shard table.csv --label y -o table
  refuses 2 '--augment is for images' convoy train --data table --model linear --augment crop:1 -o out
}

@test "a mistake in --augment is named" {
  for mistake in 'rotate="rotate" is not an augmentation' 'hflip,="" is not' 'hflip:0.5=is not an aug' \
    'crop=needs a padding' 'crop:-1=needs a padding' 'crop:8=could move a 8x8 image out of sight' \
    'resized-crop:0=needs a least share' 'resized-crop:1.5=needs a least share' 'crop:1,crop:2=has crop twice'; do
    refuses 2 "${mistake#*=}" convoy train --data images --model linear --augment "${mistake%%=*}" -o out
  done
}
