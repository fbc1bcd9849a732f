#!/usr/bin/env bats
# Models as scikit-learn's converter, timm and Hugging Face's libraries save them.

load ../helpers/fixtures

# foreign COMMAND ARGUMENT...: see foreign_models.py.
foreign() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/foreign_models.py" "$@"
}

# compare COMMAND ARGUMENT...: see onnx_models.py.
compare() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/onnx_models.py" "$@"
}

@test "scikit-learn's classifiers give their own labels and probabilities" {
  foreign scikit-learn
  for model in mlp binary-mlp binary-logistic pipeline; do
    convoy shard "$model.csv" --label y --force -q -o data
    succeeds convoy eval "$model.onnx" --normalize none --data data --predictions found.csv --force --json
    holds '.accuracy == 1'
    compare probabilities found.csv "$model-logits.npy"
  done
  describes pipeline.onnx '.classes == ["emu", "cat", "dog"]'
}

@test "an ONNX file's classes name the predictions, and need not all be in the data" {
  foreign scikit-learn
  convoy shard rows.npy -q -o plain
  succeeds convoy eval mlp.onnx --normalize none --data plain --predictions found.csv
  diff <(cut -d, -f2 found.csv | tail -n +2) <(cut -d, -f4 mlp.csv | tail -n +2)

  grep -v emu mlp.csv | convoy shard - --label y -q -o two
  succeeds convoy eval mlp.onnx --normalize none --data two --json
  holds '.accuracy == 1'
  sed s/emu/yak/ mlp.csv | convoy shard - --label y -q -o other
  fails 1 'has the class "yak", which the model does not know' convoy eval mlp.onnx --normalize none --data other -q
  succeeds convoy train --model mlp.onnx --normalize none --data other --steps 1 -o renamed
  says 'has the classes emu, cat, dog, and is trained for the data'
}

@test "scikit-learn's models train on, and keep their scaling and classes" {
  foreign scikit-learn
  for model in binary-mlp pipeline; do
    convoy shard "$model.csv" --label y --force -q -o data
    convoy train --model "$model.onnx" --normalize none --data data --steps 1 --lr 0 --force -q -o tuned
    succeeds convoy eval tuned --data data --predictions found.csv --force
    compare probabilities found.csv "$model-logits.npy"
  done
  convoy shard rows.npy --regress-file regression.npy -q -o targets
  succeeds convoy eval regression.onnx --normalize none --data targets --predictions found.csv --force
  compare numbers found.csv regression.npy 1e-5
}

@test "padding to the same size is read however it is spelt, and trains" {
  foreign same-padding
  for model in upper lower uneven computed; do
    convoy shard planes.npy --layout nchw --regress-file "$model.npy" --force -q -o data
    succeeds convoy eval "$model.onnx" --normalize none --data data --predictions found.csv --force
    compare numbers found.csv "$model.npy" 1e-5
    convoy shard planes.npy --layout nchw --regress-file lower.npy --force -q -o "data-$model"
    convoy train --model "$model.onnx" --normalize none --data "data-$model" --optimizer sgd --lr 0.1 --steps 5 -q -o "$model"
  done
  check close upper/model.safetensors uneven/model.safetensors computed/model.safetensors
}

@test "one error lists what is unsupported after a refused node, and with a second input" {
  foreign unsupported
  fails 1 'support Einsum .*; LSTM .*; MatMul: other than' convoy inspect attention.onnx
  fails 1 'does not support Einsum .*; ai.onnx.ml.Imputer' convoy inspect masked.onnx
}

@test "sharded safetensors are read by their index, their folder or a part" {
  foreign split run/model.safetensors parts
  convoy eval parts.safetensors --model linear --normalize none --data val --json -q >whole.json
  convoy train --model linear --init parts.safetensors --normalize none --data rows --steps 2 -q -o from-whole
  for weights in parts/model.safetensors.index.json parts parts/model-00002-of-00002.safetensors; do
    convoy eval "$weights" --model linear --normalize none --data val --json -q | cmp whole.json -
    convoy train --model linear --init "$weights" --normalize none --data rows --steps 2 --force -q -o from-parts
    check close from-whole/model.safetensors from-parts/model.safetensors
    describes "$weights" '.tensors | length == 2'
  done
}

@test "merge-weights takes each sharded model once, and replaces none of its parts" {
  foreign split run/model.safetensors step-1
  foreign split run/model.safetensors step-2 3
  for inputs in 'step-?/*.index.json' 'step-?' 'step-?/*.safetensors'; do
    # shellcheck disable=SC2086
    succeeds convoy merge-weights $inputs --force -o mean.safetensors
    check mean mean.safetensors step-1.safetensors step-2.safetensors
  done
  refuses 2 'input' convoy merge-weights step-?/*.index.json --force -o step-1/model-00001-of-00002.safetensors
}

@test "a missing part is named, and an index cannot name a file outside its folder" {
  foreign split run/model.safetensors parts
  local part=model-00002-of-00002.safetensors index=parts/model.safetensors.index.json
  mv "parts/$part" .
  refuses 1 "index.json needs the part \"$part\", which is missing" convoy inspect parts
  ln -s "../$part" parts/
  refuses 1 'which is not inside its folder' convoy inspect "$index"
  cp "$index" kept.json
  for outside in "../$part" "$PWD/$part"; do
    sed "s|$part|$outside|" kept.json >"$index"
    refuses 1 'which is not inside its folder' convoy inspect "$index"
  done
  sed 's/00002-of/00001-of/' kept.json >"$index"
  refuses 1 '00001-of-00002.safetensors lacks the tensor' convoy inspect "$index"
  head -c 30 kept.json >"$index"
  refuses 1 'is not an index of weights: .*JSON' convoy inspect "$index"
}

@test "a sharded model is read from a cache of links" {
  foreign split run/model.safetensors blobs
  mkdir snapshot
  ln -sr blobs/* snapshot/
  describes snapshot '.tensors | length == 2'
}
