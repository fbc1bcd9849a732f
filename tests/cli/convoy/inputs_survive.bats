#!/usr/bin/env bats
# No output replaces an input, however the input was named, even with --force.
# shellcheck disable=SC2094  # to read and write one file is the mistake under test

load ../helpers/fixtures

# keeps INPUT ARGUMENT...: convoy refuses these arguments, and names the input.
keeps() {
  refuses 2 "would replace $1, which is an input" convoy "${@:2}" --force
}

@test "a run, a data set or a sweep stands for its files" {
  keeps run/best.safetensors eval run --data val --predictions run/best.safetensors
  keeps run/resume.safetensors eval run --data val --predictions run/resume.safetensors
  keeps "val/$SHARD" eval run --data val --predictions "val/$SHARD"
  keeps run/metrics.jsonl plot run -o run/metrics.jsonl
  keeps run/model.safetensors export-onnx run -o run/model.safetensors
  keeps run/model.safetensors merge-weights run --last 2 -o run/model.safetensors
  keeps "val/$SHARD" merge-weights run --last 2 --greedy val -o "val/$SHARD"
  keeps "rows/$SHARD" merge-weights run --last 2 --recompute-bn rows -o "rows/$SHARD"
  keeps "images/$SHARD" inspect images --png "images/$SHARD"
  keeps "rows/$SHARD" shard x-val.npy --like rows -o rows
  convoy sweep -o search --param lr=0.1 -- train --data rows --val val --model linear --epochs 1
  keeps search/trial-0001/trial.json plot search -o search/trial-0001/trial.json
}

@test "a user's own files in an input folder can be replaced" {
  for _ in 1 2; do
    succeeds convoy eval run --data val --predictions run/answers.csv --force
    succeeds convoy plot run -o run/curves.svg --force
    succeeds convoy merge-weights run --last 2 -o run/merged.safetensors --force
  done
}

@test "spellings, links and redirections do not hide an input" {
  ln -s run/model.safetensors soft
  ln run/model.safetensors hard
  ln -s run folder
  for name in soft hard folder/model.safetensors "$PWD/val/../run/model.safetensors"; do
    keeps run/model.safetensors merge-weights run/{best,model}.safetensors -o "$name"
  done
  keeps 'standard input' export-onnx - -o hard <soft
  keeps 'standard input' eval run --data - --predictions "val/$SHARD" <"val/$SHARD"
  refuses 2 'would replace run/metrics.jsonl.* standard output' sh -c 'convoy plot run -o - >>run/metrics.jsonl'
}

@test "a config file, a network, an ONNX model's external data and a list of files are inputs" {
  echo 'quiet = true' >options.toml
  keeps options.toml inspect images --config options.toml --png options.toml
  keeps options.toml plot run --config options.toml -o options.toml
  keeps options.toml eval run --data val --config options.toml --predictions options.toml
  convoy train --data images --model every-layer.txtpb --steps 1 -o every
  keeps every-layer.txtpb eval every/model.safetensors --model every-layer.txtpb --data images --predictions every-layer.txtpb
  convoy export-onnx run -o whole.onnx
  "$CONVOY_PYTHON" -c 'import onnx
onnx.save(onnx.load("whole.onnx"), "split.onnx", save_as_external_data=True, location="weights.bin", size_threshold=0)'
  keeps weights.bin eval split.onnx --data val --predictions weights.bin
  mkdir out
  echo x.npy >"out/$SHARD"
  keeps "out/$SHARD" shard "@out/$SHARD" -o out
}
