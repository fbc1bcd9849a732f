#!/usr/bin/env bats
# Which files a sweep takes the fingerprints of.

load ../helpers/fixtures

SEARCH=(--search random --param lr=0.001..0.1)

@test "a sweep's --init run stands for the model that train reads from it" {
  # As a killed extension of a run without --val leaves it: train reads the finished model, not the latest epoch.
  rm run/best.safetensors
  mv run/model.safetensors run/finished-9.safetensors
  convoy train --data rows --model linear --epochs 1 --seed 1 -q -o other
  convoy sweep -o out "${SEARCH[@]}" --trials 1 -- train --data rows --val val --model linear --init run --epochs 1
  cp other/model.safetensors run/epoch-0004.safetensors
  succeeds convoy sweep -o out --resume
  cp other/model.safetensors run/finished-9.safetensors
  refuses 2 '--init run had the fingerprint' convoy sweep -o out --resume
}

@test "a sweep with no stored fingerprints reads them from a trial's previous checkpoint" {
  convoy sweep -o out "${SEARCH[@]}" --trials 1 -- train --data rows --val val --model linear --epochs 2
  jq 'del(.fingerprints)' out/sweep.json >plan.json
  mv plan.json out/sweep.json
  mv out/trial-0001/resume.safetensors out/trial-0001/resume-previous.safetensors
  convoy shard x-val.npy --label-file classes-val.npy --seed 1 --force -o val
  refuses 2 '--val val had the fingerprint' convoy sweep -o out --resume --trials 2
}
