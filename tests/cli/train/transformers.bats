#!/usr/bin/env bats
# Transformers on text, and --dropout. tests/pytorch/test_transformers.py holds them to PyTorch.
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures
load ../helpers/spreads
load ../helpers/texts

CLASSIFIER=(convoy train --data reviews --val reviews --model "transformer:2,32,4" --dropout 0.2 --batch-size 37 --json)
WRITER=(convoy train --data story --model "transformer:2,32,4" --dropout 0.2 --batch-size 21 --json)

with_texts() {
  convoy shard reviews.csv --text review --label liked --tokenizer words -q -o reviews
  convoy shard story.txt --tokenizer bytes --context 24 -q -o story
}

@test "padded text with dropout has one model on any ranks, threads and micro-batches" {
  with_texts
  has_one_model "3 1,1 3,2 2 5,1 1 1" "${CLASSIFIER[@]}" --steps 4
}

@test "a tied language model with dropout has one model on any ranks, threads and micro-batches" {
  with_texts
  has_one_model "3 1,1 3,2 2 5,1 1 1" "${WRITER[@]}" --steps 4
  succeeds convoy inspect alone/model.safetensors --json
  holds '[.tensors[].name] | index("embed.weight") != null and index("head.weight") == null'
}

@test "a resumed run gives the unbroken run's model, and keeps its --dropout" {
  with_texts
  succeeds "${WRITER[@]}" --steps 3 -o unbroken
  exits 75 mpi 2 "${WRITER[@]}" --steps 3 --time-limit 0.001s -o broken
  grep -x 'dropout = 0.2' broken/config.toml
  fails 2 '--dropout was 0.2 and is 0.1' convoy train --resume --dropout 0.1 -o broken
  succeeds convoy train --resume -o broken
  cmp {unbroken,broken}/model.safetensors
}

@test "a tied language model learns with each compression, and with averaging" {
  with_texts
  for option in --compress={bf16,f16,powersgd:4} --sync=average; do
    succeeds mpi 2 "${WRITER[@]}" --steps 60 --lr 0.01 --threads 1 --keep 0 "$option" --force -o out
    succeeds convoy eval out --data story --json
    holds '.perplexity < 5'
  done
}

@test "--dry-run counts a tied weight once, and --forecast takes a transformer" {
  with_texts
  # 257 x 32 in the embedding, 12,704 in each block, and 64 in the last norm
  succeeds "${WRITER[@]}" --dry-run
  holds '.parameters == 33696'
  succeeds "${WRITER[@]}" --forecast 2 --link 1mbit --keep 0
  holds '(.forecast[0].sync_seconds / 1.14 - 1 | fabs) < 0.05 and .forecast[0].compute_seconds > 0'
}

@test "a tied model goes on from its weights, is frozen, cut and merged" {
  with_texts
  succeeds "${WRITER[@]}" --steps 2 -o first
  succeeds convoy train --data story --model first --freeze embed --no-decay '*.bias' --steps 2 -o second
  succeeds convoy train --data story --model transformer:2,32,4 --init first --steps 2 -o third
  [[ $stderr != *warning* && $stderr != *anew* ]]
  succeeds convoy merge-weights {second,third}/model.safetensors -o mean.safetensors
  for run in first second; do convoy eval "$run" --data story --layer embed --npy "$run.npy"; done
  cmp first.npy second.npy
}

@test "the preset learns classes, and takes numbers and pairs" {
  with_texts
  succeeds convoy train --data reviews --val reviews --model transformer --steps 60 --json -o classes
  holds '.val.accuracy == 1'
  convoy shard reviews.csv --text name --text review --regress stars --tokenizer words -q -o pairs
  succeeds convoy train --data pairs --model transformer --steps 1 -o numbers
  succeeds convoy inspect numbers/model.safetensors --json
  holds '.tensors[] | select(.name == "types.weight") | .shape == [2, 64]'
}

@test "--dropout changes the result, and is refused where it would do nothing" {
  with_texts
  train=(convoy train --data reviews --steps 2 --json --force)
  for rate in "" 0 0.5; do
    "${train[@]}" --model transformer ${rate:+--dropout "$rate"} -o "rate$rate" | jq .weights_hash >>hashes
  done
  [ "$(uniq hashes | wc -l)" -eq 2 ]
  [ "$(head -2 hashes | uniq | wc -l)" -eq 1 ]
  refuses 2 '--dropout must be below 1' "${train[@]}" --model transformer --dropout 1 -o out
  refuses 2 '--dropout has nothing to set' "${train[@]}" --model bag.txtpb --dropout 0.1 -o out
  succeeds "${train[@]}" --model bag.txtpb --dropout 0 -o out
}

@test "attention that sees its targets or padding gets a warning" {
  with_texts
  succeeds convoy train --data story --model attention.txtpb --dry-run
  [[ $stderr != *warning* ]]
  sed 's/causal: true//' attention.txtpb >open.txtpb
  succeeds convoy train --data story --model open.txtpb --dry-run
  says 'warning: .* sees the tokens that it is to predict'
  sed 's/input: \[.*\]//; $i layer { token_pool {} }' open.txtpb >unmasked.txtpb
  succeeds convoy train --data reviews --model unmasked.txtpb --dry-run
  says "warning: .* sees the texts' padding"
}

@test "bad settings of the preset are refused, with some that would work" {
  with_texts
  train=(convoy train --data reviews -o out --model)
  refuses 2 'width must be a multiple of 12' "${train[@]}" transformer:2,64,6
  says 'transformer:2,72,6 would work'
  refuses 2 'needs three numbers' "${train[@]}" transformer:2,64
  refuses 2 '"0" is not a number of layers' "${train[@]}" transformer:0,64,4
  refuses 2 'cannot go on with "sets"' "${train[@]}" transformer:2,64,4:sets
  refuses 2 'a set has the shape \[features, length\]' "${train[@]}" transformer:set
}
