#!/usr/bin/env bats
# What a run's folder keeps through extensions, kills, damage and --force.
# shellcheck disable=SC2154  # `run` sets status, output and stderr

load ../helpers/fixtures
load ../helpers/histories

# Its validation loss falls for 20 epochs of 2 steps, and then rises.
PEAKING=(convoy train --data rows --val val --model linear --lr 0.02 --schedule step:20:1e3 --epochs 24 --keep 3)

no_hint_to_force() {
  [[ $stderr != *--force* ]]
}

@test "an extension keeps the finished model, and eval works whether it is paused, diverges or ends" {
  succeeds convoy train --data numbers --model linear --optimizer sgd --epochs 3 --keep 0 -o out
  cp out/model.safetensors first
  score=$(convoy eval out --data numbers --json)
  one_step convoy train --epochs 9 -o out
  cmp first out/finished-6.safetensors
  fails 1 'not finite' convoy train --resume --lr 1e30 -o out
  succeeds convoy eval out --data numbers --json
  [[ $output == "$score" ]]
  succeeds convoy train --resume --lr 0.01 -o out
  succeeds convoy train --resume --epochs 10 -o out
  lists out config.toml metrics.jsonl {resume,resume-previous,model,finished-6,finished-18}.safetensors
  cmp first out/finished-6.safetensors
}

@test "a run with only a checkpoint serves every tool that takes a model" {
  train=(convoy train --data images --model every-layer.txtpb --batch-size 9 --schedule constant)
  succeeds "${train[@]}" --steps 1 -o ended
  one_step "${train[@]}" --steps 5 -o out
  succeeds convoy eval out --data images --json
  says "using the run's checkpoint"
  [[ $output == "$(convoy eval ended --data images --json)" ]]
  succeeds convoy train --data images --model out --lr 0 --steps 1 -o copy
  check close {ended,copy}/model.safetensors
  succeeds convoy shard images.npy --label-file labels.npy --like out -o alike
  succeeds convoy export-onnx out -o out.onnx
}

@test "eval works at every moment of a run that keeps one epoch file" {
  start_job out/resume.safetensors convoy train --data rows --model linear --epochs 10000000 --keep 1 --threads 1 -o out
  for _ in {1..30}; do succeeds convoy eval out --data val --threads 1; done
}

@test "a resume from an early checkpoint keeps the best model, and one history of epoch files" {
  exits 75 "${PEAKING[@]}" --pause-after 2 -o out
  cp out/resume.safetensors early
  exits 75 "${PEAKING[@]}" --resume --pause-after 20 -o out
  cp out/best.safetensors best
  cp early out/resume.safetensors

  exits 75 convoy train --resume --lr 0.001 --pause-after 5 --json -o out
  holds '.best.step == 40'
  cmp best out/best.safetensors
  convoy merge-weights out/epoch-000{3,4,5}.safetensors -o expected.safetensors
  for choice in --last --best; do
    succeeds convoy merge-weights out $choice 3 --force -o merged.safetensors
    check close {merged,expected}.safetensors
  done
  cmp best out/abandoned-epoch-0020.safetensors
  succeeds convoy train --resume -o out
  [[ -z $(find out -name 'abandoned-*') ]]
}

@test "a checkpoint that is damaged, emptied or gone gives way to the one before" {
  succeeds "${PEAKING[@]}" -o whole
  for harm in 'damage out/resume.safetensors -8' 'truncate -s 0 out/resume.safetensors' 'rm out/resume.safetensors'; do
    rm -rf out
    exits 75 "${PEAKING[@]}" --pause-after 9 -o out
    $harm
    describes out '.step == 2'
    succeeds convoy train --resume -o out
    says 'warning: out/resume.safetensors .*the checkpoint before it, out/resume-previous.safetensors, of step 2'
    rm -f out/damaged-resume.safetensors
    same_runs whole out
  done
}

@test "with no checkpoint left, both are named, and the hint is a command that saves the model" {
  damage run/resume.safetensors -8
  fails 1 'run/resume.safetensors is damaged' convoy inspect run --verify
  damage run/resume-previous.safetensors -8
  refuses 1 'run/resume.safetensors is damaged.*run/resume-previous.safetensors is damaged' convoy train --resume -o run
  no_hint_to_force
  read -ra hinted <<<"convoy train ${stderr##*convoy train }"
  succeeds "${hinted[@]}"
  rm run/resume*
  refuses 1 'with models, and no resume.safetensors' convoy train --resume -o run
  no_hint_to_force
}

@test "a config.toml that is emptied, cut short, damaged or gone is named, and blocks no resume" {
  succeeds "${PEAKING[@]}" -o whole
  for harm in 'truncate -s 0' 'truncate -s 200' 'sed -i 3s/=/:/' rm; do
    rm -rf out
    exits 75 "${PEAKING[@]}" --pause-after 9 -o out
    $harm out/config.toml
    succeeds convoy train --resume -o out
    says "warning: out/config.toml.*options come from its checkpoint"
    [[ $harm == rm || $harm == *' 0' ]] || rm out/damaged-config.toml
    same_runs whole out
  done
}

@test "a log that is damaged or cut short is named, and goes on from its sound lines" {
  for harm in 'sed -i 2s/step/XXXX/:[1, 3, 4]' 'truncate -s -9:[1, 2, 4]' 'rm:[4]'; do
    rm -rf out && cp -r run out
    ${harm%%:*} out/metrics.jsonl
    succeeds convoy train --resume --epochs 4 -o out
    says 'warning: out/metrics.jsonl is damaged'
    logged out "map(.epoch) == ${harm#*:}"
  done
}

@test "a best or final model that is damaged is made again from the run's other files" {
  exits 75 "${PEAKING[@]}" --pause-after 21 -o out
  damage out/best.safetensors -8
  succeeds convoy train --resume -o out
  says 'warning: out/best.safetensors is damaged'
  describes out/best.safetensors '.provenance.step == 40'
  cp out/model.safetensors final
  cp out/config.toml config
  damage out/model.safetensors -8
  damage out/metrics.jsonl 3
  rm out/best.safetensors out/config.toml
  succeeds convoy train --resume -o out
  says 'has finished'
  says 'metrics.jsonl is damaged'
  cmp final out/model.safetensors
  cmp config out/config.toml
  succeeds convoy inspect out/best.safetensors
}

@test "a closed stderr does not end a run, nor get into its files" {
  train=(convoy train --data rows --val val --model linear --epochs 100)
  succeeds "${train[@]}" -o whole
  mkfifo pipe
  head -n 1 pipe &
  env --default-signal=PIPE "${train[@]}" -o piped 2>pipe
  same_runs whole piped
  "${train[@]}" -o closed 2>&- <&-
  same_runs whole closed
}

@test "a disk that fills at the last save leaves no final model without its checkpoint" {
  train=(convoy train --data rows --model mlp:256 --steps 2 --keep 0 --resume -q -o out)
  one_step "${train[@]}"
  # The model is under this limit, and the checkpoint is over it.
  fails 1 'cannot write out/resume.safetensors' bash -c 'ulimit -f 30 && "$@"' - "${train[@]}"
  describes out '.step == 1 and .finished == false'
  succeeds "${train[@]}"
}

@test "--force puts the earlier run back if its successor fails, and keeps the successor's checkpoint" {
  cp -r run before
  fails 1 'not finite' convoy train --data numbers --model linear --optimizer sgd --schedule step:3:1e30 --force -o run
  says 'the one that it was to replace is back in run$'
  says 'hint: .*resume it with -o run/failed-run-1; --resume goes on from step 2'
  diff --exclude failed-run-1 before run
  succeeds convoy train --resume --lr 1e-32 --epochs 5 -o run/failed-run-1
}

@test "--force keeps the earlier run whole until its successor has finished" {
  cp -r run before
  exits 75 convoy train --data rows --model mlp:4 --steps 9 --time-limit 0.001s --force -o run
  diff before run/replaced-run-1
  refuses 2 'would replace run/replaced-run-1/' convoy train --data rows --model run/replaced-run-1 --force -o run
  succeeds convoy train --resume --keep 0 -o run
  lists run config.toml metrics.jsonl {resume,resume-previous,model}.safetensors
}

@test "the system calls of bookkeeping grow no faster than the epochs, and most quick epochs make none" {
  need_strace
  train=(convoy train --data rows --val val --model linear --epochs 1000 --threads 1 -q)
  strace -o calls -e trace=fsync "${train[@]}" -o out
  (($(wc -l <calls) < 1000))
  logged out 'map(.epoch) == [range(1; 1001)]'
  strace -o calls -e trace=getdents64 "${train[@]}" --keep 10000 -o all
  (($(wc -l <calls) < 100))
  [[ $(find all -name 'epoch-*' | wc -l) -eq 1000 ]]
  for file in out/{best,epoch-*}.safetensors; do
    cmp "$file" "all/epoch-$(printf %04d "$(convoy inspect "$file" --json | jq .provenance.epoch)").safetensors"
  done
}

@test "48 random moves on one run folder lose no work" {
  survive_history 48 1
  holds '.force_and_fail == 4'
}
