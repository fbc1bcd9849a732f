#!/usr/bin/env bats
# Masks, patches, weights, several labels and several inputs. tests/pytorch/test_fields.py holds them to PyTorch.
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures
load ../helpers/bf16

setup_file() {
  mkdir "$BATS_FILE_TMPDIR/fields"
  cd "$BATS_FILE_TMPDIR/fields" || return
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/make_fields.py"
  convoy shard slides.npz --array x --layout nchw --label mask --weight w -o slides
  convoy shard cubes.npz --array x --layout ncdhw --label mask -o cubes
  convoy shard traces.npz --array x --layout ncl --label mask -o traces
  convoy shard events.npz --array image --array scalars --layout image=nchw --labels tags --weight w -o events
  convoy shard events.npz --array kind --array scalars --label odd -o kinds
  cat >kinds.txtpb <<'END'
layer { name: "kinds" input: "kind" embedding { width: 2 } }
layer { input: ["kinds", "scalars"] concat {} }
layer { dense {} }
END
}

with_fields() {
  cp -r "$BATS_FILE_TMPDIR"/fields/* .
}

JOBS=(
  "--data slides --val slides --model unet:4,8 --patch 16x12 --augment hflip,crop:2,resized-crop:0.5 --loss cross-entropy+dice"
  "--data cubes --val cubes --model unet:4,8 --patch 8 --augment hflip,vflip,dflip"
  "--data traces --val traces --model unet:4,8 --patch 64 --augment hflip"
  "--data events --val events --model cnn --augment hflip"
  "--data kinds --val kinds --model kinds.txtpb"
  "--data cubes --val cubes --model mlp:8 --target input --patch 6"
)

@test "each kind of job has the same bits on 1 and 3 ranks, and when it is resumed" {
  with_fields
  for job in "${JOBS[@]}"; do
    rm -rf one three
    # shellcheck disable=SC2206
    train=(convoy train $job --batch-size 5 --steps 7 --json)
    succeeds "${train[@]}" -o one
    loss=$(jq .val.loss <<<"$output")
    one_step "${train[@]}" --threads 1 -o three
    succeeds mpi 3 convoy train --resume --json -o three
    holds ".val.loss == $loss"
    cmp one/model.safetensors three/model.safetensors
  done
}

@test "each kind of job runs on a GPU's stand-in, with the CPU's loss" {
  with_fields
  use_stand_in
  for job in "${JOBS[@]}"; do
    # shellcheck disable=SC2206
    train=(convoy train $job --batch-size 5 --steps 3 --optimizer sgd --force --json -o out)
    succeeds "${train[@]}" --device cpu
    loss=$(jq .val.loss <<<"$output")
    succeeds "${train[@]}" --device cuda
    holds "(.val.loss / $loss - 1 | fabs) < 1e-4"
  done
}

@test "bf16 keeps an embedding's indices, and learns masks" {
  with_fields
  need_bf16
  succeeds "${WITH_BF16[@]}" convoy train --data kinds --val kinds --model kinds.txtpb --lr 0.1 --epochs 30 \
    --precision bf16 --json -o out
  holds '.val.accuracy > 0.97' # 16 bits would make the odd indices over 256 even
  succeeds "${WITH_BF16[@]}" convoy train --data cubes --val cubes --model unet:8,8 --patch 8 --lr 0.03 --steps 60 \
    --batch-size 4 --precision bf16 --json -o unet
  holds '.val.miou > 0.8'
}

@test "masks are learnt from patches, and such runs can be swept, merged and tuned further" {
  with_fields
  train=(train --data slides --val slides --model "unet:8,8" --patch 16 --batch-size 4 --epochs 6 --monitor miou)
  succeeds convoy sweep -o search --param lr=1e-5 --param lr=0.03 -- "${train[@]}"
  succeeds convoy merge-weights search/trial-0002 --last 2 --recompute-bn slides -o mean.safetensors
  succeeds convoy eval mean.safetensors --data slides --json
  holds '.samples == 6 and .miou > 0.8'
  succeeds convoy train --data slides --val slides --model mean.safetensors --steps 2 --json -o further
  holds '.val.miou > 0.8'
  describes further/model.safetensors '.input_shape == [1, 16, 16] and .classes == ["0", "255"] and .per_pixel'
}

@test "a preset learns from each of its inputs, whatever their scales" {
  with_fields
  succeeds convoy train --data events --val events --model mlp:32 --lr 0.01 --epochs 60 --json -o out
  holds '.val.micro_f1 > 0.97'
}

@test "a set of particles is learnt by default, though its features differ in scale" {
  with_fields
  succeeds convoy shard sets.npz --array x --label y --split train=0.7,val=0.3 -o sets
  succeeds convoy train --data sets/train --val sets/val --model linear --json -o out
  holds '.val.accuracy > 0.95'
}

@test "--class-weights balanced balances the samples' weights" {
  with_fields
  succeeds convoy shard rare.csv --label y --weight w -o rare
  succeeds convoy train --data rare --val rare --model linear --class-weights balanced --json -o out
  holds '.val.balanced_accuracy > 0.75'
}

@test "an autoencoder of a labelled table reads new files alike, and lists their labels" {
  with_fields
  succeeds convoy shard rare.csv --label y -o rare
  succeeds convoy train --data rare --model mlp:1 --target input --steps 2 -o out
  succeeds convoy shard rare.csv --like out -o again
  [[ $stderr != *warning* ]]
  succeeds convoy eval out --data again --predictions errors.csv
  head -1 errors.csv | grep label | grep error
}

@test "codes that are no indices are refused by an embedding" {
  with_fields
  succeeds convoy shard codes.npz --array kind --array scalars --label odd -o codes
  refuses 1 'the input "kind" of codes holds -[0-9]+, but an index is from 0' convoy train --data codes --model kinds.txtpb -o out
}

@test "options that do not suit the fields are refused with the cure" {
  with_fields
  train=(convoy train -o out --data)
  refuses 2 '--patch needs a target for each pixel' "${train[@]}" images --model cnn --patch 4
  refuses 2 '--patch has 3 sizes' "${train[@]}" slides --model unet --patch 4x4x4
  refuses 2 '--image-size and --crop-pct do not go with' "${train[@]}" slides --model unet --image-size 16
  refuses 2 '--loss dice does not fit' "${train[@]}" images --model cnn --loss dice
  refuses 2 '--loss mse does not fit events, which has any of 3 labels' "${train[@]}" events --model mlp --loss mse
  refuses 2 '--class-weights does not go with --loss dice' "${train[@]}" slides --model unet --loss dice --class-weights balanced
  refuses 2 '--augment dflip is for volumes' "${train[@]}" slides --model unet --augment dflip
  refuses 2 '--augment resized-crop is for images' "${train[@]}" cubes --model unet --augment resized-crop
  refuses 1 'its output has the shape \[3, 8, 8\], but the data needs \[3\]' "${train[@]}" events --model unet:4,8
  refuses 1 'it reads "kind", which is not' "${train[@]}" events --model kinds.txtpb
  says 'input is called "scalars"|inputs are'
}

@test "data that lacks one of a model's inputs is refused by its name" {
  with_fields
  succeeds convoy train --data events --model mlp:4 --steps 1 -o out
  fails 1 'kinds lacks the input "image"' convoy eval out --data kinds
}
