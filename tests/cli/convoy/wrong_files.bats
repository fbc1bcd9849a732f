#!/usr/bin/env bats
# A file or folder of the wrong kind is called what it is.

load ../helpers/fixtures

@test "inspect takes one run or model at a time" {
  cp -r run other
  refuses 2 'run is a run, and inspect takes one of those at a time' convoy inspect run other
  refuses 2 'run/model.safetensors is a model' convoy inspect rows run/model.safetensors
}

@test "a fault of a network file is not blamed on the data" {
  : >empty.txtpb
  echo '# layer { dense {} }' >comment.txtpb
  echo 'layer { input: "fc" dense {} }' >typo.txtpb
  refuses 1 'empty.txtpb: it has 0 layers' convoy train --data rows --model empty.txtpb -o out
  refuses 1 'comment.txtpb: it has 0 layers' convoy train --data rows --model comment.txtpb -o out
  refuses 1 'typo.txtpb: layer "0" .*it reads "fc"' convoy train --data rows --model typo.txtpb -o out
}

@test "a web page or a Git LFS pointer in place of a model is called that" {
  for name in m.safetensors m.onnx m.txtpb model.safetensors.index.json; do
    printf '\n<!DOCTYPE html>\n<title>Sign in</title>\n' >"$name"
    refuses 1 "$name.* is a web page" convoy train --data rows --model "$name" -o out
    printf 'version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n' >"$name"
    refuses 1 "$name.* is only a Git LFS pointer" convoy train --data rows --model "$name" -o out
  done
}

@test "what stands in place of a model is named" {
  convoy export-onnx run -q -o net.onnx
  cp run/model.safetensors renamed.onnx
  printf 'PK\3\4 and so on' >net.keras
  refuses 1 'rows holds no model.*: it is a data set' convoy eval rows --data val
  refuses 1 'it is a shard of a data set' convoy export-onnx "rows/$SHARD" -o out.onnx
  refuses 1 'it is a network without weights' convoy eval every-layer.txtpb --data val
  refuses 1 'it is a file of options' convoy train --data rows --model run/config.toml -o out
  refuses 1 'it is a Keras model' convoy train --data rows --model linear --init net.keras -o out
  refuses 1 'it is an ONNX model' convoy merge-weights net.onnx net.onnx -o out.safetensors
  refuses 1 'it is not ONNX: it is a safetensors model' convoy inspect renamed.onnx
  refuses 1 'rows holds no model: it is a data set' convoy merge-weights rows -o out.safetensors
  refuses 1 'rows holds no run: it is a data set' convoy merge-weights rows --last 2 -o out.safetensors
}

@test "a wrong file as --config or as a list of inputs is named" {
  refuses 2 'best.safetensors is not a TOML file: it is a safetensors model' convoy train --config run/best.safetensors -o out
  : >empty.toml
  refuses 2 'warning: empty.toml sets no option' convoy train --config empty.toml -o out
  printf '%s\n' x.npy '# the rest' >list
  refuses 1 'list lists "# the rest", which does not exist' convoy shard @list -o out
}

@test "a comment in a network file ends with its line, however lines end" {
  for ending in '\r' '\r\n'; do
    printf 'layer { dense { outputs: 3 } }%b# the head%blayer { dense {} }%b' "$ending"{,,} >net.txtpb
    convoy train --data rows --model net.txtpb --steps 1 --force -q -o out
    describes out/model.safetensors '.tensors | length == 4'
  done
}

@test "what stands in place of a data set is named" {
  mkdir nothing
  refuses 1 'run holds no shards: it is a run' convoy train --data run --model linear -o out
  refuses 1 'nothing holds no shards: it is empty' convoy eval run --data nothing -q
  refuses 1 'it is a safetensors model' convoy eval run --data run/best.safetensors -q
  refuses 1 'it is a network without weights' convoy inspect every-layer.txtpb
  refuses 1 'it is a file of options' convoy shard x.npy --like run/config.toml -o out
}
