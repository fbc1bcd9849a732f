#!/usr/bin/env bats
# --no-decay, --lr-scale, --beta2 and --eps. tests/pytorch/test_recipes.py holds them to torch.optim.
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures
load ../helpers/spreads

SMALL=(convoy train --data rows --model "mlp:11:tanh" --batch-size 23 --steps 6 --optimizer adamw --weight-decay 0.5)
# It has enough weights for the ranks to divide the optimiser's state.
LARGE=(convoy train --data rows --model "mlp:301,301:tanh" --batch-size 48 --steps 6 --optimizer adamw --weight-decay 0.5)
GROUPED=(--no-decay '*.bias' --lr-scale '2=3' --lr-scale '0.weight=0.25')
ALL=("${GROUPED[@]}" --beta2 0.9 --eps 1e-4)

same() {
  check close "$1/model.safetensors" "$2/model.safetensors"
}

unlike() {
  exits 1 same "$1" "$2"
  says 'Not equal to tolerance'
}

@test "a group of all tensors is a run with that rate and no decay" {
  succeeds "${SMALL[@]}" --lr 0.02 --lr-scale '*=0.5' -o scaled
  succeeds "${SMALL[@]}" --lr 0.01 -o plain
  same scaled plain
  succeeds "${SMALL[@]}" --lr 0.01 --no-decay '*' -o spared
  succeeds "${SMALL[@]}" --lr 0.01 --weight-decay 0 -o undecayed
  same spared undecayed
  unlike spared plain
}

@test "each option changes the weights, and none does at its usual value" {
  succeeds "${SMALL[@]}" --lr 0.05 --json -o plain
  hash=$(jq .weights_hash <<<"$output")
  succeeds "${SMALL[@]}" --lr 0.05 --beta2 0.999 --eps 1e-8 --lr-scale '0=1' --json -o usual
  holds ".weights_hash == $hash"
  for option in --beta2=0.5 --eps=0.01 --no-decay=0.bias --lr-scale=2.bias=2; do
    succeeds "${SMALL[@]}" --lr 0.05 "$option" --force -o other
    unlike plain other
  done
}

@test "patterns follow the rules of --freeze, and the last --lr-scale wins" {
  succeeds "${SMALL[@]}" --freeze 0 -o frozen
  succeeds "${SMALL[@]}" --lr-scale '*=0' '2=1' -o last
  succeeds "${SMALL[@]}" --lr-scale '!2.*=0' -o excepted
  succeeds "${SMALL[@]}" --lr-scale '0=7' --freeze 0 -o both
  check close {frozen,last,excepted,both}/model.safetensors
  succeeds "${SMALL[@]}" --no-decay '*.bias' -o biases
  succeeds "${SMALL[@]}" --no-decay '!*.weight' -o others
  succeeds "${SMALL[@]}" --no-decay 0 --no-decay 2 '!?.weight' -o listed
  check close {biases,others,listed}/model.safetensors
}

@test "groups give the same bits on any ranks and threads, with or without the fused check" {
  has_one_model "3 1,1 3,2 2 5" "${LARGE[@]}" "${ALL[@]}" --json
  has_one_model "3 1" "${LARGE[@]}" "${GROUPED[@]}" --optimizer sgd --clip-norm 0.5 --freeze 2.bias --json
}

@test "the reference device and every strategy apply the groups" {
  succeeds "${LARGE[@]}" "${ALL[@]}" -o exact
  succeeds "${LARGE[@]}" "${ALL[@]}" --device reference -o reference
  succeeds mpi 3 "${LARGE[@]}" "${ALL[@]}" --sync async --staleness 0 --threads 1 -o async
  succeeds "${LARGE[@]}" "${ALL[@]}" --sync hogwild --threads 1 -o hogwild
  check close {exact,reference,async,hogwild}/model.safetensors
  linear=("${LARGE[@]}" "${GROUPED[@]}" --optimizer sgd --momentum 0 --threads 1)
  succeeds "${linear[@]}" -o summed
  succeeds mpi 3 "${linear[@]}" --sync average --sync-every 1 -o averaged
  same summed averaged
}

@test "sparse rows are updated by their own group" {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/sparse.py" rows
  convoy shard csr.npz --label-file kinds.npy --no-shuffle -q -o wide
  train=(convoy train --data wide --model mlp:20 --batch-size 13 --steps 7 --optimizer sgd --momentum 0 --lr 0.1
    --weight-decay 0.1 --no-decay 0.weight --lr-scale '0.weight=4')
  succeeds "${train[@]}" --disable sparse -o dense
  has_one_model "3 1" "${train[@]}" --sparse-updates --json
  says 'updates only the weights of their columns'
  same dense alone
  succeeds "${train[@]}" --sparse-updates --optimizer adam --lr-scale '0.weight=0' -o still
  succeeds "${train[@]}" --optimizer adam --freeze 0.weight -o frozen
  same still frozen
}

@test "GPUs apply the groups, in a recorded step and in one that the host drives" {
  use_stand_in
  for optimizer in adamw adam; do
    train=("${LARGE[@]}" "${ALL[@]}" --optimizer "$optimizer" --freeze 4.bias --force)
    succeeds "${train[@]}" --device cpu -o cpu
    succeeds mpi 2 "${train[@]}" --device cuda -o queued
    succeeds "${train[@]}" --device cuda --reproducible -o driven
    check close {cpu,queued,driven}/model.safetensors
  done
}

@test "a run keeps its groups through a resume on other ranks, and refuses a change" {
  succeeds "${LARGE[@]}" "${ALL[@]}" -o whole
  one_step mpi 3 "${LARGE[@]}" "${ALL[@]}" -o broken
  refuses 2 '--beta2 was 0.9 and is 0.95' convoy train --resume --beta2 0.95 -o broken
  refuses 2 '--eps was 0.0001 and is 0.001' convoy train --resume --eps 1e-3 -o broken
  refuses 2 '--no-decay differs' convoy train --resume --no-decay 0.bias -o broken
  refuses 2 '--lr-scale differs' convoy train --resume --lr-scale 2=3 -o broken
  one_step convoy train --no-decay '!*.weight' --lr-scale 0.weight=0.250 '2.*=3' -o broken
  succeeds mpi 2 convoy train --resume -o broken
  cmp {whole,broken}/model.safetensors

  one_step "${SMALL[@]}" -o plain
  refuses 2 '--lr-scale differs' convoy train --resume --lr-scale 2=3 -o plain
  succeeds convoy train --resume --beta2 0.999 -o plain
}

@test "config files and sweeps take the options" {
  succeeds "${SMALL[@]}" "${ALL[@]}" --val val --threads 1 -o typed
  succeeds convoy train --config typed/config.toml -o repeated
  cmp {typed,repeated}/model.safetensors
  printf '%s\n' 'beta2 = 0.9' 'eps = 1e-4' 'no-decay = "*.bias"' 'lr-scale = ["2=3", "0.weight=0.25"]' >groups.toml
  succeeds "${SMALL[@]}" --config groups.toml -o written
  same typed written

  succeeds convoy sweep -o search --param beta2=0.8..0.9:2 --param 'lr-scale=2=1' --param 'lr-scale=2=3' --json \
    -- "${SMALL[@]:1}" --val val --threads 1 --no-decay '*.bias'
  holds '[.trials[].value] | unique | length == 4'
  succeeds "${SMALL[@]}" --beta2 0.9 --lr-scale 2=3 --no-decay '*.bias' -o direct
  same search/trial-0004 direct
}

@test "bad patterns and values are refused" {
  refuses 2 '--no-decay "bias" matches no tensor' "${SMALL[@]}" --no-decay bias -o out
  says 'the nearest are 0.bias, 2.bias$'
  refuses 2 '--lr-scale "\*.wieght" matches no tensor' "${SMALL[@]}" --lr-scale '*.wieght=2' -o out
  says 'the nearest are 0.weight, 2.weight$'
  refuses 2 '--no-decay "!head" matches no tensor' "${SMALL[@]}" --no-decay '!head' -o out
  says 'the tensors are 0.weight, 0.bias, 2.weight, 2.bias$'
  for value in 2 2= '=3' 2=-1 2=nan 2=fast; do
    refuses 2 '--lr-scale .* is not GLOB=X' "${SMALL[@]}" --lr-scale "$value" -o out
  done
  refuses 2 '--beta2 is for adam and adamw' "${SMALL[@]}" --optimizer sgd --beta2 0.9 -o out
  refuses 2 '--eps is for adam and adamw' "${SMALL[@]}" --optimizer sgd --eps 1e-8 -o out
  refuses 2 '--beta2 must be' "${SMALL[@]}" --beta2 1 -o out
  refuses 2 '--beta2 must be' "${SMALL[@]}" --beta2 0 -o out
  refuses 2 '--eps must be' "${SMALL[@]}" --eps 0 -o out
  succeeds "${SMALL[@]}" --weight-decay 0 --no-decay '*.bias' -o out
  says 'warning: --no-decay has no effect'
}
