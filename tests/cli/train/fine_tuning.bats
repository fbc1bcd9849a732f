#!/usr/bin/env bats
# Starting from others' weights, and the flags of a fine-tuning recipe.
# shellcheck disable=SC2154  # `run` sets output

load ../helpers/fixtures

STILL=(--lr 0 --steps 1)
IMAGENET='(.preprocessing | [.mean, .std] | flatten | map(. / 0.255 | round)) == [485, 456, 406, 229, 224, 225]'

# Weights of cnn for colour images of SIZE, as another program would save them.
make_colour_weights() {
  tuning colour_array colour.npy
  succeeds convoy shard colour.npy --label-file labels.npy -o colour
  succeeds convoy train --data colour --model cnn --image-size "$1" --normalize imagenet --steps 5 -o colour-run
  tuning plain colour-run/model.safetensors colour.safetensors
}

# scores_as MODEL ARGUMENT...: eval with the arguments gives the loss that MODEL has on the colour arrays.
scores_as() {
  succeeds convoy eval "$1" --data colour --json
  local loss
  loss=$(jq .loss <<<"$output")
  succeeds convoy eval "${@:2}" --json
  holds ".loss - $loss | fabs < 1e-6"
}

@test "grey arrays and files fine-tune colour weights, and eval then needs no flags" {
  make_colour_weights 12
  tuning class_folder grey
  succeeds convoy shard grey -o files
  for data in images files; do
    succeeds convoy train --data "$data" --model cnn --init colour.safetensors --normalize imagenet --image-size 12 \
      --steps 2 -o "$data-run"
    says 'grey images, so their channel is repeated'
    describes "$data-run/model.safetensors" ".input_shape == [3, 12, 12] and $IMAGENET"
    scores_as "$data-run" "$data-run" --data "$data"
    scores_as colour-run colour.safetensors --model cnn --normalize imagenet --image-size 12 --data "$data"
    succeeds convoy shard images.npy --like "$data-run" -o "$data-like"
  done
}

@test "the channels follow from the weights, a convoy model, a network file or three means" {
  make_colour_weights 8
  echo 'input_shape: [3, 8, 8] layer { flatten {} } layer { dense {} }' >net.txtpb
  for start in 'cnn --init colour.safetensors --normalize unit' 'cnn --init colour-run' colour-run net.txtpb \
    'linear --mean 0.1,0.2,0.3 --std 0.5' 'linear --normalize imagenet'; do
    # shellcheck disable=SC2086  # the words are separate arguments
    succeeds convoy train --data images --model $start "${STILL[@]}" -o out --force
    describes out/model.safetensors '.input_shape == [3, 8, 8]'
    succeeds convoy eval out --data images
  done
  succeeds convoy train --data images --model linear --mean 0.2 --std 0.4 "${STILL[@]}" -o out --force
  describes out/model.safetensors '.preprocessing | [.normalize, .mean, .std] == ["custom", [51], [102]]'
}

@test "a model card's numbers may be typed as they are, and are inherited" {
  make_colour_weights 8
  scores_as colour-run colour.safetensors --model cnn --data colour \
    --mean [0.485, 0.456, 0.406] --std '(0.229, 0.224, 0.225)'
  succeeds convoy train --data colour --model cnn --mean 0.485 0.456 0.406 --std 0.229,0.224,0.225 "${STILL[@]}" -o first
  succeeds convoy train --data images --model first "${STILL[@]}" -o second
  describes second/model.safetensors "$IMAGENET"
}

@test "numbers in other units than the pixels are converted where that is certain, and else refused" {
  tuning scaled images.npy floats.npy 1
  succeeds convoy shard floats.npy --label-file labels.npy -o floats
  succeeds convoy train --data floats --model linear --normalize imagenet --steps 1 -o out
  says 'the pixels of floats are divided by 255, to fit the scale that --normalize imagenet is for'
  describes out/model.safetensors "$IMAGENET"
  refuses 1 'images is on another scale: .* but --mean and --std are for' \
    convoy train --data images --model linear --mean 120 --std 60 -o other
  succeeds convoy train --data floats --model linear --normalize unit --mean 0.45 --std 0.229 --steps 1 -q -o out --force
  says_nothing
}

@test "means and deviations that do not fit are refused" {
  train=(convoy train --model linear -o out --data)
  refuses 2 '--mean and --std go together' "${train[@]}" images --mean 0.5
  refuses 2 '--mean has 2 numbers, but the network takes 1 channel' "${train[@]}" images --mean 0.5,0.5 --std 1
  refuses 2 '--std "0" must be above 0' "${train[@]}" images --mean 0 --std 0
  refuses 2 '--mean "nan" is not a list of numbers' "${train[@]}" images --mean nan --std 1
  refuses 2 '--mean "1e300" is too large' "${train[@]}" images --mean 1e300 --std 1
  refuses 2 'imagenet is for colour images' "${train[@]}" rows --normalize imagenet
  refuses 2 '--mean and --std go with --model' convoy eval run --data val --mean 0 --std 1
}

@test "a model given as --model takes other targets and another image size, as with --init" {
  succeeds convoy train --data rows --model mlp:4 --steps 1 -o first
  succeeds convoy train --data numbers --model first "${STILL[@]}" -o second
  says 'layer "2".* made anew'
  tuning shared {first,second}/model.safetensors 0.weight 0.bias
  echo 'layer { conv { channels: 2 kernel: 3 } } layer { global_avg_pool {} } layer { flatten {} } layer { dense {} }' >net.txtpb
  succeeds convoy train --data images --model net.txtpb --steps 1 -o small
  succeeds convoy train --data images --model small --image-size 12 "${STILL[@]}" -o large
  describes large/model.safetensors '.input_shape == [1, 12, 12]'
  tuning shared {small,large}/model.safetensors {0,3}.{weight,bias}
  succeeds convoy train --data images --model cnn --steps 1 -o fixed
  refuses 1 'another shape for 7.weight' convoy train --data images --model fixed --image-size 12 -o out
}

@test "freezing random weights draws a warning, and going on from a model does not" {
  succeeds convoy train --data rows --model mlp:4 --freeze 0 --steps 1 -o first
  says 'warning: without --init, the tensors that --freeze keeps are random'
  succeeds convoy train --data rows --model first --freeze 0 --steps 1 -o second
  [[ $stderr != *warning* ]]
  refuses 2 'neither a preset nor a file' convoy train --data images --model resnet101 -o out
  says 'hint: .*presets are .*resnet50'
}

@test "--init-partial takes what matches, draws the rest and lists it" {
  succeeds convoy train --data rows --model mlp:8,9,10 --seed 1 "${STILL[@]}" -o deep
  succeeds convoy train --data rows --model mlp:8,5 "${STILL[@]}" -o fresh
  tuning plain deep/model.safetensors deep.safetensors
  refuses 1 'no use for 6.weight, 6.bias' convoy train --data rows --model mlp:8,5 --init deep/model.safetensors -o out
  says 'hint: .*--init-partial'
  refuses 1 'another shape for 2.weight' convoy train --data rows --model mlp:8,5,10 --init deep.safetensors --normalize auto -o out
  says 'hint: .*--init-partial'
  for start in deep deep.safetensors; do
    succeeds convoy train --data rows --model mlp:8,5 --init "$start" --init-partial --normalize auto "${STILL[@]}" \
      -o out --force
    says 'another shape for 2 tensors, drawn anew: 2.weight \(\[9, 8\], not \[5, 8\]\), 2.bias'
    says 'has 2 tensors, not used: 6.weight, 6.bias'
    tuning shared {out,deep}/model.safetensors 0.weight 0.bias
    tuning shared {out,fresh}/model.safetensors {2,4}.{weight,bias}
  done
  succeeds convoy train --data rows --model mlp:8,9,10,7,3,3 --init deep --init-partial "${STILL[@]}" -o out --force
  says 'lacks 6 tensors, drawn anew: 8.weight, 8.bias, 10.weight, 10.bias, 12.weight, 12.bias'
}

@test "--init-partial needs weights, of which something matches" {
  refuses 2 '--init-partial needs --init' convoy train --data rows --model linear --init-partial -o out
  refuses 1 'has no tensor that the model can take' \
    convoy train --data rows --model mlp:3 --init mixed-1.safetensors --init-partial --normalize none -o out
}

@test "the prefixes of PyTorch's wrappers are dropped, unless the model has them too" {
  for prefix in module. _orig_mod. _orig_mod.module.; do
    tuning plain plain-classes.safetensors wrapped.safetensors "$prefix"
    succeeds convoy train --data rows --model linear --init wrapped.safetensors --normalize none "${STILL[@]}" \
      -o out --force
    says "matched without their prefix \"$prefix\""
    check close plain-classes.safetensors out/model.safetensors
  done
  tuning plain plain-classes.safetensors wrapped.safetensors module.
  echo 'layer { name: "module.0" dense {} }' >net.txtpb
  succeeds convoy eval --device cpu wrapped.safetensors --model net.txtpb --normalize none --data rows
  says_nothing
}

@test "--warmup raises the rate, and the schedule takes the steps that are left" {
  succeeds convoy train --data rows --model linear --batch-size 101 --lr 1 --epochs 8 --warmup 4epochs \
    --schedule linear -o out
  logged out 'map(.lr) == [0.25, 0.5, 0.75, 1, 1, 0.75, 0.5, 0.25]'
  succeeds convoy train --data rows --model linear --steps 3 --warmup 500 -q -o long
  says "warning: --warmup outlasts the run's 3 steps"
  refuses 2 '--warmup "5%" is not a number of epochs or steps' convoy train --data rows --model linear --warmup 5% -o no
}

@test "--clip-norm bounds a step, even if the gradient's squares overflow a float" {
  tuning scaled x.npy huge.npy 1e24
  succeeds convoy shard huge.npy --label-file classes.npy -o huge
  for data in rows huge; do
    succeeds mpi 2 convoy train --data "$data" --model linear --init plain-classes.safetensors --normalize none \
      --optimizer sgd --lr 1 --steps 1 --clip-norm 0.25 --class-weights 1=1000 -o out --force
    tuning distance plain-classes.safetensors out/model.safetensors 0.25
  done
}

@test "--label-smoothing changes the training loss alone, and is for classes" {
  for share in 0 0.5; do
    succeeds convoy train --data rows --val rows --model run --lr 0 --epochs 1 --label-smoothing "$share" -o "$share"
  done
  logged 0 '.[0] | .loss - .val.loss | fabs < 1e-6'
  logged 0.5 ".[0] | .loss > .val.loss + 0.1 and .val.loss == $(jq .val.loss 0/metrics.jsonl)"
  refuses 2 '--label-smoothing is for classes' convoy train --data numbers --model linear --label-smoothing 0.1 -o out
  refuses 2 'must be from 0 to 1' convoy train --data rows --model linear --label-smoothing 10 -o out
}

@test "config.toml repeats a whole recipe" {
  make_colour_weights 8
  succeeds convoy train --data images --model cnn --init colour.safetensors --init-partial --image-size 12 \
    --mean 0.4,-0.5,0.6 --std 0.25 --augment hflip,crop:2,resized-crop:0.5 --warmup 2steps --clip-norm 0.1 \
    --label-smoothing 0.1 --steps 5 -o first
  succeeds convoy train --config first/config.toml -o second
  cmp {first,second}/model.safetensors
  cmp {first,second}/config.toml
}
