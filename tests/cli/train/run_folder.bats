#!/usr/bin/env bats
# What convoy train keeps in its folder, and what it leaves alone.

load ../helpers/fixtures

@test "a run holds its options, log and models" {
  lists run config.toml metrics.jsonl resume{,-previous}.safetensors {model,best,epoch-000{1,2,3}}.safetensors
  cmp run/{model,epoch-0003}.safetensors
  logged run 'map([.step, .epoch]) == [[6, 1], [12, 2], [18, 3]]
    and all(keys == ["epoch", "format_version", "loss", "lr", "seconds", "step", "val"] and .val.samples == 150)'
}

@test "--keep limits the epoch files, and only whole epochs have one" {
  train=(convoy train --data rows --model linear --steps 15)
  "${train[@]}" -o five
  lists five config.toml metrics.jsonl resume{,-previous}.safetensors {model,epoch-000{3..7}}.safetensors
  "${train[@]}" --keep 1 -o one
  lists one config.toml metrics.jsonl resume{,-previous}.safetensors {model,epoch-0007}.safetensors
  "${train[@]}" --keep 0 -o none
  lists none config.toml metrics.jsonl resume{,-previous}.safetensors model.safetensors
}

@test "--val-every counts epochs or steps, and the last step is always validated" {
  train=(convoy train --data rows --val val --model linear --epochs 5)
  "${train[@]}" --val-every 2epochs -o epochs
  logged epochs 'map(select(.val).step) == [4, 8, 10]'
  "${train[@]}" --val-every 3steps -o steps
  logged steps 'map(select(.val).step) == [3, 6, 9, 10]'
}

@test "best.safetensors has the lowest validation loss, not the last" {
  convoy train --data rows --val val --model linear --optimizer sgd --lr 0.1 --epochs 3 --schedule step:2:1e4 -o out
  logged out 'min_by(.val.loss).step == 4'
  cmp out/{best,epoch-0002}.safetensors
}

@test "train replaces a run only with --force, and deletes only its own files" {
  touch run/{notes.txt,merged.safetensors,epoch-0001.safetensors.bak}
  refuses 1 'run already holds a run' convoy train --data rows --model linear -o run
  succeeds convoy train --data rows --model linear --epochs 1 --force -o run
  lists run config.toml metrics.jsonl resume.safetensors {model,epoch-0001,merged}.safetensors notes.txt epoch-0001.safetensors.bak
  logged run 'length == 1'
}

@test "--force leaves another program's file of the same name" {
  mkdir out
  cp plain-classes.safetensors out/model.safetensors
  refuses 1 'out/model.safetensors is in the way' convoy train --data rows --model linear --force -o out
}

@test "--force keeps the old run if the new one fails at once" {
  damage "rows/$SHARD" 500
  refuses 1 'is damaged' convoy train --data rows --model linear --force -o run
}

@test "a second job is refused while the first lives, and a dead job's lock blocks nothing" {
  start_job out/metrics.jsonl convoy train --data rows --model linear --batch-size 1 --epochs 1000000 --threads 1 -o out
  fails 1 'another job is writing to out' convoy train --data rows --model linear --force -o out
  stop_job KILL
  succeeds convoy inspect out --verify
  succeeds convoy train --data rows --model linear --epochs 1 --force -o out
  lists out config.toml metrics.jsonl resume.safetensors {model,epoch-0001}.safetensors
}

@test "a run that diverges names the step and keeps its last good checkpoint" {
  fails 1 'not finite at step 4 \(epoch 2\)' \
    convoy train --data numbers --model linear --optimizer sgd --schedule step:1:1e30 -o out
  lists out config.toml metrics.jsonl resume.safetensors epoch-0001.safetensors
  succeeds convoy eval out --data numbers
  says "using the run's latest model, out/epoch-0001.safetensors"
}

@test "--force keeps the old run if the new one cannot save a model" {
  refuses 1 'cannot write' bash -c 'ulimit -f 20 && convoy train --data rows --model mlp --steps 3 -q --force -o run'
}

@test "a run may not replace the model that it starts from" {
  refuses 2 'would replace run/model.safetensors' convoy train --data rows --model run/model.safetensors --force -o run
  refuses 2 'would replace run/' convoy train --data rows --model linear --init run --force -o run
}

@test "weights that were trained as another network draw a warning" {
  convoy train --data rows --model mlp:4:tanh --steps 1 -o first
  succeeds convoy eval first --model mlp:4:relu --data val
  says 'warning: .* was trained as another network'
}
