#!/usr/bin/env bats
# What --resume takes from the run, and what it may change.
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures

# resumes ARGUMENT...: the run in `out`, with nothing else said.
resumes() {
  succeeds convoy train --resume -o out --json "$@"
}

@test "--resume needs only the run's folder, from anywhere and on any ranks" {
  train=(convoy train --data rows --val val --model mlp:8 --optimizer sgd --lr 0.02 --epochs 90 --keep 100)
  succeeds "${train[@]}" -o whole
  exits 75 "${train[@]}" --pause-after 80 -o out
  mkdir elsewhere && cd elsewhere
  succeeds mpi 2 convoy train --resume -o ../out
  same_runs ../whole ../out
  [[ $(find ../out -name 'epoch-*' | wc -l) -eq 90 ]]
}

@test "--resume of a folder without a run says so" {
  refuses 2 '--data is required, since rnu has no options of a run' convoy train --resume -o rnu
}

@test "the --threads of an earlier job is a limit, and no more" {
  one_step convoy train --data rows --model linear --threads 64 -o out
  core=$(awk -F '[\t,-]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
  one_step taskset -c "$core" convoy train -o out
  holds '.threads == 1'
  one_step convoy train --threads 1 -o out
  one_step convoy train -o out
  holds '.threads == 1'
}

@test "the files of --init and --model may be gone, or have changed" {
  echo 'layer { dense {} }' >net.txtpb
  train=(convoy train --data val --model net.txtpb --init run --steps 9)
  succeeds "${train[@]}" -o whole
  one_step "${train[@]}" -o out
  succeeds convoy train --data rows --model linear --steps 1 --force -o run
  refuses 2 'gives as weights differs' "${train[@]}" --resume -o out
  one_step convoy train -o out
  rm -r run net.txtpb
  one_step "${train[@]}" -o out
  refuses 1 'cannot open' "${train[@]}" --normalize none --resume -o out
  resumes
  same_runs whole out
}

@test "after a NaN, the hint's lower --lr finishes the run, and the log records the change" {
  one_step convoy train --data numbers --val numbers --model linear --optimizer sgd --batch-size 5 --epochs 4 -o out
  fails 1 'not finite' convoy train --resume --lr 1e30 -o out
  says 'hint: --resume goes on from step 1, and takes a lower --lr'
  resumes --lr 0.02 --clip-norm 3
  holds '.finished and .val.r2 > 0.9'
  logged out '[.[].changed // empty] == [[{option: "--clip-norm", from: 0, to: 3, after_step: 1},
    {option: "--lr", from: 0.01, to: 0.02, after_step: 1}]]'
}

@test "a checkpoint that was saved as the weights blew up gives way to the one before, or to the start" {
  train=(convoy train --data numbers --model linear --optimizer sgd --epochs 50 -o out)
  one_step "${train[@]}"
  fails 1 'not finite at step 3' convoy train --resume --lr 1e25 -o out
  describes out '.step == 1'
  resumes --lr 0.1
  holds '.finished and .loss < 0.1'

  rm -r out
  fails 1 'not finite' "${train[@]}" --lr 1e4
  says 'hint: --resume starts the run again'
  resumes --lr 0.1
  holds '.finished and .loss < 0.1'
}

@test "a finished run refuses a change that could have no effect" {
  for option in --lr --clip-norm --patience; do
    refuses 2 "has finished, and $option was .* and is 2" convoy train --resume $option 2 -o run
  done
}

@test "a change is logged by a job that reaches no milestone, and steers a plateau's rate too" {
  one_step convoy train --data rows --model linear --schedule plateau --batch-size 5 -o out
  one_step convoy train --lr 0.5 -o out
  logged out 'map([.step, .lr, .changed[0].option]) == [[2, 0.5, "--lr"]]'
}

@test "an early-stopped run goes on with more patience, as if it had had it, or after another change" {
  train=(convoy train --data rows --val val --model linear --lr 0 --epochs 30)
  succeeds "${train[@]}" --patience 6 -o whole
  succeeds "${train[@]}" --patience 2 -o out
  resumes
  holds '.stopped_early and .steps == 6'
  resumes --patience 6
  holds '.stopped_early and .steps == 14'
  cmp {whole,out}/model.safetensors
  resumes --lr 0.01
  holds '.steps == 60'
  [[ -e out/finished-6.safetensors && -e out/finished-14.safetensors ]]
}

@test "with another --val the best model is scored anew, and gives way only to a better one" {
  convoy shard x.npy --label-file classes.npy -q -o seen
  exits 75 convoy train --data rows --val val --model linear --lr 0.05 --epochs 30 --schedule step:20:1e4 --keep 30 \
    --pause-after 20 -o out
  cp out/best.safetensors before
  succeeds mpi 2 convoy train --resume --val seen --json -o out
  score=$(convoy eval before --data seen --json | jq .loss)
  holds ".best.step <= 40 and (.best.score - $score | fabs) < 1e-6"
  check close before out/best.safetensors
  succeeds convoy merge-weights out --best 1 -o merged.safetensors
  says 'the best of the 10 scored'
}

@test "the best model by one --val outlasts another, and a run can drop its --val" {
  succeeds convoy train --data rows --val val --model mlp:32 --lr 0.05 --epochs 100 --json -o out
  best=$(jq -c .best <<<"$output")
  resumes --val rows
  holds '.best.step == 200'
  resumes --val val
  holds ".best == $best"
  sed -i /^val\ /d out/config.toml
  resumes --epochs 101
  holds '.val == null'
  [[ $(find out -name 'finished-*') == out/finished-200.safetensors ]]
}

@test "--val may be added to a run that had none, even after its end" {
  succeeds convoy train --data rows --model linear --epochs 3 --json -o out
  loss=$(jq .loss <<<"$output")
  resumes --val val --monitor accuracy
  holds ".steps == 6 and .loss == $loss and .best.score == .val.accuracy"
  check close out/{best,model}.safetensors
}

@test "a run may be shortened as far as it has come" {
  exits 75 convoy train --data rows --val val --model linear --epochs 9 --pause-after 3 -o out
  refuses 2 'it has taken 6 steps, and --epochs or --steps gives 4' convoy train --resume --epochs 2 -o out
  resumes --epochs 3
  holds '.finished and .steps == 6'
  cmp out/{model,epoch-0003}.safetensors
}

@test "a validation that fails loses no training" {
  "$CONVOY_PYTHON" -c 'import numpy; x = numpy.load("x-val.npy"); x[7] = 3e38; numpy.save("x-far.npy", x)'
  convoy shard x-far.npy --regress-file y-val.npy -q -o far
  train=(mpi 2 convoy train --data numbers --model linear --lr 0.1 --epochs 4)
  succeeds "${train[@]}" -o whole
  exits 1 "${train[@]}" --val far --patience 1 -o out
  says 'warning: validating after step 2 .*training goes on'
  says '^train: validating after step 8 .*not finite'
  check close {whole,out}/model.safetensors
  fails 1 'validating after step 8' convoy train --resume -o out
  resumes --val numbers
  holds '.steps == 8 and .best.step == 8'
}

@test "a default that follows from another option goes on following it through config.toml" {
  train=(convoy train --data rows --model linear --steps 20)
  succeeds "${train[@]}" --optimizer adamw -o first
  succeeds "${train[@]}" --optimizer sgd -o typed
  succeeds convoy train --config first/config.toml --optimizer sgd -o out
  same_runs typed out
}

@test "config.toml reads back whatever bytes a path has" {
  for name in $'caf\xe9' $'a"b\\c\n\td' 'é # run'; do
    cp -r rows "$name"
    one_step convoy train --data "$name" --model linear --steps 3 -o out
    "$CONVOY_PYTHON" -c 'import tomllib; tomllib.load(open("out/config.toml", "rb"))'
    resumes
    succeeds convoy train --config out/config.toml --force -o out
    rm -r out
  done
}
