#!/usr/bin/env bats
# Transformers on the stand-in for GPUs, which pads its texts, against the CPU, which packs them.
# shellcheck disable=SC2154  # `run` sets output

load ../helpers/fixtures
load ../helpers/gpus
load ../helpers/texts

@test "a language model with tied weights, and a classifier with dropout, get the CPU's weights" {
  use_stand_in
  cat >llama.txtpb <<'END'
layer { name: "words" input: "input_ids" embedding { width: 8 init_std: 0.3 } }  layer { rms_norm {} }
layer { dense { outputs: 32 } }  layer { rotary { heads: 4 kv_heads: 2 } }
layer { attention { heads: 4 kv_heads: 2 causal: true dropout: 0.2 } }  layer { name: "out" dense { outputs: 8 } }
layer { input: ["out", "words"] add {} }  layer { rms_norm {} }
layer { dense { bias: false } tensor_name { key: "weight" value: "words.weight" } }
END
  convoy shard story.txt --tokenizer bytes --context 21 -q -o story
  convoy shard reviews.csv --text review --label liked --tokenizer words -q -o reviews
  steps=(--optimizer sgd --lr 0.1 --steps 4 --batch-size 7)
  agrees 2 convoy train --data story --model llama.txtpb "${steps[@]}" --micro-batch 3
  agrees 1 convoy train --data reviews --model transformer:1,8,2 --dropout 0.1 "${steps[@]}"
  loss=$(jq .loss <<<"$output")
  succeeds convoy train --data reviews --model transformer:1,8,2 --dropout 0.1 "${steps[@]}" --precision bf16 --json -o narrow
  holds ".device == \"cuda\" and (.loss - $loss | fabs) < 0.02"
}
