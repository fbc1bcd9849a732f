#!/usr/bin/env bats
# What every tool does with its command line, config file and streams.

load ../helpers/fixtures

@test "every tool refuses a mistyped option and suggests the right one" {
  for tool in shard train eval merge-weights allreduce-bench inspect; do
    refuses 2 'unknown option --jsno' convoy "$tool" --jsno
    says 'did you mean --json'
  done
}

@test "a missing or stray argument is a usage error" {
  refuses 2 '--output is required' convoy shard x.npy
  refuses 2 '--output is required' convoy train --data rows --model linear
  refuses 2 '--model is required' convoy train --data rows -o out
  refuses 2 '--data is required' convoy eval run
  refuses 2 'INPUT is required' convoy merge-weights -o out
  refuses 2 'unexpected argument "stray"' convoy train stray --data rows --model linear -o out
}

@test "a bad value is a usage error that names its option" {
  train=(convoy train --data rows --model linear -o out)
  for mistake in --epochs=0 --steps=many --batch-size=1.5 --lr=-1 --lr=nan --momentum=1 --optimizer=lion \
    --schedule=step:0 --val-every=2days --normalize=max --device=abacus --threads=0 --disable=all --loss=mse; do
    refuses 2 "${mistake%=*}" "${train[@]}" "$mistake"
  done
  refuses 2 '--epochs and --steps cannot go together' "${train[@]}" --epochs 1 --steps 1
}

@test "results go to stdout and plain notes to stderr, which --quiet stops" {
  succeeds convoy train --data rows --model linear --epochs 2 -o loud
  [[ $output == *loud/model.safetensors* ]]
  says '^train: epoch 2/2'
  exits 0 bash -c 'convoy train --data rows --model linear -o log 2>&1 | tr -cd "\r\033"'
  [ -z "$output" ]

  succeeds convoy train --data rows --model linear --epochs 2 --quiet -o quiet
  [[ $output == *quiet/model.safetensors* ]]
  says_nothing
}

@test "--config gives options, and flags override it" {
  printf '%s\n' 'data = ["rows"]' 'model = "linear"' 'batch_size = 10' 'epochs = 2' 'dry-run = true' >options.toml
  succeeds convoy train --config options.toml --json
  holds '.steps == 22'
  succeeds convoy train --batch-size 50 --config options.toml --json
  holds '.steps == 6'
  succeeds convoy train --config options.toml --steps 7 --json
  holds '.steps == 7'
}

@test "every tool reads --config" {
  echo 'json = true' >options.toml
  for command in 'shard x.npy -o out' 'eval run --data val' 'merge-weights run --last 1 -o m' 'inspect val' \
    'allreduce-bench -e 8'; do
    read -ra words <<<"$command"
    succeeds convoy "${words[@]}" --config options.toml
    holds 'type == "object"'
  done
}

@test "a mistake in a config file is named with its line" {
  train=(convoy train --data rows --model linear --config options.toml -o out)
  printf 'lr = 0.1\nepoch = 3\n' >options.toml
  refuses 2 'options.toml, line 2: unknown key "epoch"' "${train[@]}"
  says 'did you mean epochs'
  printf 'lr = "fast"\n' >options.toml
  refuses 2 'options.toml, line 1: lr "fast" is not a number' "${train[@]}"
  printf 'lr 0.1\n' >options.toml
  refuses 2 'options.toml, line 1' "${train[@]}"
  printf 'format-version = 2\n' >options.toml
  refuses 2 'config format 1' "${train[@]}"
  rm options.toml
  refuses 1 'cannot open options.toml' "${train[@]}"
}

@test "a run's config.toml repeats it from another folder" {
  convoy train --data images --val images --model every-layer.txtpb --steps 9 --batch-size 7 --optimizer adamw \
    --lr 0.02 --momentum 0.8 --weight-decay 0.1 --schedule linear --seed 5 --normalize unit --keep 0 -o first
  mkdir elsewhere
  cd elsewhere
  succeeds convoy train --config ../first/config.toml -o second
  cmp ../first/model.safetensors second/model.safetensors
  cmp ../first/config.toml second/config.toml
}

@test "results that cannot be written are a failure" {
  refuses 1 'No space left' bash -c 'convoy inspect rows >/dev/full'
}
