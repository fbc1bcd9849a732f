#!/usr/bin/env bats
# convoy export-onnx. What the files compute is tested with ONNX Runtime, in tests/pytorch.

load ../helpers/fixtures

# exports MODEL FILTER: its ONNX file is valid, and the filter is true of what exported.py says of it.
exports() {
  convoy export-onnx "$1" -o exported.onnx --force
  succeeds "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/exported.py" exported.onnx "$1"
  holds "$2"
}

# with_network TEXT: the run's model with other layers, as changed.safetensors.
with_network() {
  PYTHONPATH=$REPO/tests/cli/helpers "$CONVOY_PYTHON" - "$1" <<'END'
import sys
from pathlib import Path
from tensors import read_metadata, read_tensors, write_tensors
model = Path("run/model.safetensors")
metadata = read_metadata(model) | {"convoy.graph": "input_shape: 6 " + sys.argv[1]}
write_tensors(Path("changed.safetensors"), read_tensors(model), metadata)
END
}

@test "export-onnx takes a run's best model, and says what it wrote" {
  succeeds convoy export-onnx run -o run.onnx
  says "using the run's best model"
  [[ $output == 'wrote '*' to run.onnx: input [batch, 6] gives logits and probabilities' ]]

  succeeds convoy export-onnx run -o again.onnx --json --quiet
  says_nothing
  holds '. == {model: "run/best.safetensors", output: "again.onnx", bytes: '"$(stat -c %s again.onnx)"', opset: 17,
    input_shape: [6], input_dtype: "float32", outputs: ["logits", "probabilities"]}'
}

@test "a model gives the same bytes from a file or a pipe, and to a file or a pipe" {
  convoy export-onnx run/model.safetensors -o file.onnx
  convoy export-onnx - -o - --json < <(cat run/model.safetensors) 2>results | cmp - file.onnx
  jq -e '.model == "-" and .output == "-"' results
}

@test "a classifier takes any batch, and keeps its classes and its tensors" {
  convoy shard x.npy --label-file classes-names.npy -o names
  convoy train --data names --model mlp:4 --steps 1 -o out
  exports out/model.safetensors '.opsets == {"": 17} and .inputs == {input: ["batch", 6]}
    and .outputs == {logits: ["batch", 3], probabilities: ["batch", 3]}
    and .metadata.classes == ["Yak", "ant", "zèbre"] and .metadata.provenance.step == 1
    and .same_tensors == ["0.bias", "0.weight", "2.bias", "2.weight"]'
}

@test "a model of numbers has one output, and no nodes for scaling that does nothing" {
  convoy train --data numbers --model linear --steps 1 -o scaled
  exports scaled/model.safetensors '.outputs == {prediction: ["batch", 2]} and (.metadata.targets | length) == 2
    and .ops == ["Sub", "Div", "Gemm", "Mul", "Add"]'
  convoy train --data numbers --model linear --normalize none --steps 1 -o plain
  exports plain/model.safetensors '.ops == ["Gemm"]'
}

@test "the metadata says how to lay out a table, sparse rows and images" {
  golden=$REPO/tests/golden/v1
  exports "$golden/table.safetensors" '.inputs.input == ["batch", 2]
    and .metadata.columns == [{name: "size", categories: null}, {name: "kind", categories: ["x", "y"]}]'
  exports "$golden/sparse.safetensors" '.inputs.input == ["batch", 7] and .metadata.first_index == 1'
  convoy train --data images --model every-layer.txtpb --image-size 8x10 --crop-pct 0.8 --steps 1 -o out
  exports out/model.safetensors '.inputs.input == ["batch", 1, 8, 10] and .metadata.image ==
    {input_size: [1, 8, 10], interpolation: "bicubic", crop_mode: "center", crop_pct: 0.8, shard_resize: null}'
}

@test "names that are also the file's own do not collide, and only a port's name is taken from a tensor" {
  cat >names.txtpb <<'END'
layer { name: "preprocessing" dense { outputs: 4 }
        tensor_name { key: "weight" value: "logits" } tensor_name { key: "bias" value: "logits_2" } }
layer { name: "probabilities" relu {} }
layer { name: "input" dense {}
        tensor_name { key: "weight" value: "preprocessing/mean" } tensor_name { key: "bias" value: "outputs/Softmax" } }
END
  convoy train --data rows --model names.txtpb --steps 1 -o out
  succeeds convoy export-onnx out -o names.onnx --quiet
  says 'warning: tensor "logits" is called "logits_3"'
  exports out/model.safetensors '.same_tensors == ["logits_2", "outputs/Softmax", "preprocessing/mean"]'
}

@test "export-onnx replaces a file only with --force, only if it succeeds, and never its model" {
  echo earlier >model.onnx
  refuses 1 'model.onnx already exists' convoy export-onnx run/model.safetensors -o model.onnx
  damage run/epoch-0001.safetensors -8
  refuses 1 'epoch-0001.safetensors is damaged' convoy export-onnx run/epoch-0001.safetensors -o model.onnx --force
  refuses 2 'would replace run/best.safetensors' convoy export-onnx run -o ./run/best.safetensors --force
  succeeds convoy export-onnx run -o model.onnx --force
  convoy export-onnx run -o - | cmp - model.onnx
}

@test "export-onnx refuses what is not a convoy model" {
  convoy export-onnx run -o run.onnx
  head -c 300 run/model.safetensors >short.safetensors
  refuses 1 'absent.safetensors' convoy export-onnx absent.safetensors -o out.onnx
  refuses 1 'rows holds no model' convoy export-onnx rows -o out.onnx
  refuses 1 'run.onnx is not a safetensors file' convoy export-onnx run.onnx -o out.onnx
  refuses 1 'short.safetensors is cut short' convoy export-onnx short.safetensors -o out.onnx
  refuses 1 'standard input is empty' convoy export-onnx - -o out.onnx </dev/null
  refuses 1 'plain-classes.safetensors holds weights but no network' \
    convoy export-onnx plain-classes.safetensors -o out.onnx
  says 'hint: .*--init FILE'
}

@test "a run that has only a checkpoint is exported from it" {
  expected=$(convoy eval run/model.safetensors --data val --json)
  rm run/{best,model,epoch-*}.safetensors
  succeeds convoy export-onnx run -o run.onnx
  succeeds convoy eval run.onnx --data val --json
  holds ". == $expected"
}

@test "export-onnx needs a place for its output" {
  refuses 2 'output' convoy export-onnx run
  refuses 1 'rows is a folder' convoy export-onnx run -o rows --force
  refuses 1 'cannot write into absent' convoy export-onnx run -o absent/model.onnx
  fails 1 'No space left' convoy export-onnx run -o /dev/full
}

@test "a model that would pass 2 GiB is refused, whether by its weights or by the nodes' constants" {
  with_network 'layer { dense { outputs: 50000000 } } layer { dense { outputs: 7 } }'
  refuses 1 'changed.safetensors: .*2\.8 GB.*under 2 GiB' convoy export-onnx changed.safetensors -o out.onnx

  with_network 'layer { name: "pixel" reshape { shape: [6, 1, 1] } }
    layer { avg_pool { kernel: 1000001 dilation: 2 padding: 1000000 } } layer { flatten {} }
    layer { name: "0" dense { outputs: 7 } }'
  refuses 1 'changed.safetensors: .*under 2 GiB' convoy export-onnx changed.safetensors -o out.onnx
}
