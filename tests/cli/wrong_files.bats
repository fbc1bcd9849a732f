#!/usr/bin/env bats
# A file or folder of the wrong kind is called what it is.

load fixtures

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
