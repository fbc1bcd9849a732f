#!/usr/bin/env bats
# ONNX models in train, eval and inspect. The ops are tested in tests/unit/runtime, and real exports in tests/pytorch.

load ../helpers/fixtures

# models COMMAND ARGUMENT...: see onnx_models.py.
models() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/onnx_models.py" "$@"
}

# with_classes COUNT: makes the models, and the data set `data`.
with_classes() {
  [[ -e flat.onnx ]] || models make
  convoy shard pixels.npy --label-file "$1.npy" --layout nchw --force -q -o data >/dev/null
}

# predicts MODEL: as NumPy does.
predicts() {
  succeeds convoy eval "$1.onnx" --normalize unit --data data --predictions found.csv --force
  models probabilities found.csv "$1-logits.npy"
}

# comes_back RUN DATASET: the run's model gives the same answers and scores once it is exported, as back.onnx.
comes_back() {
  convoy export-onnx "$1" -q -o back.onnx --force >/dev/null
  convoy eval "$1" --data "$2" --predictions before.csv --force --json -q >before.json
  convoy eval back.onnx --data "$2" --predictions after.csv --force --json -q | cmp before.json -
  cmp before.csv after.csv
}

# gives_listed MODEL TOLERANCE NORMALIZE [INPUT]: a model in CONVOY_TEST_DATA gives its known outputs, and learns.
gives_listed() {
  [[ -n ${CONVOY_TEST_DATA:-} ]] || skip "CONVOY_TEST_DATA is not set"
  local model=$CONVOY_TEST_DATA/onnx/$1
  models probe "$CONVOY_TEST_DATA/onnx/${4:-$1}"
  convoy shard probe.npy --regress-file listed.npy --force -q -o probe >/dev/null
  succeeds convoy eval "$model" --normalize none --data probe --predictions found.csv --force
  models numbers found.csv listed.npy "$2"

  convoy shard lessons.npy --label-file digits.npy --force -q -o lessons >/dev/null
  succeeds convoy train --model "$model" --normalize "$3" --data lessons --steps 150 --lr 0.005 --force -q -o learnt
  succeeds convoy eval learnt --data lessons --json
  holds '.accuracy >= 0.9'
}

@test "eval takes an ONNX model, reshapes images for it and drops its last softmax" {
  with_classes 3
  predicts flat
  says 'flat.onnx: its last LogSoftmax is dropped'
  says 'samples, \[3, 4, 4\], are reshaped to \[48\]'
  succeeds mpi 2 convoy eval flat.onnx --normalize unit --data data --predictions found.csv --force
  models probabilities found.csv flat-logits.npy
}

@test "a 1-D model takes an array of channels by length" {
  models make
  convoy shard signals.npy --label-file 3.npy -q -o data >/dev/null
  predicts line
}

@test "a last sigmoid unit serves two classes, and an NHWC input takes our images" {
  with_classes 2
  predicts binary
  says 'one output, which is taken as the log-odds of the second class, "1"'
  succeeds convoy train --model binary.onnx --normalize unit --data data --steps 2 -o tuned
  describes tuned/model.safetensors \
    '[.tensors[] | [.name, .shape]] | sort == [["out/bias:0", [1]], ["out/kernel:0", [1, 48]]]'
}

@test "without labels, several outputs are classes named by their numbers, and one is a number" {
  models make
  convoy shard pixels.npy --layout nchw -q -o data >/dev/null
  predicts flat
  says 'the outputs of flat.onnx are taken as the classes 0 to 2'
  [[ $(head -1 found.csv) == id,prediction,p_0,p_1,p_2 ]]
  succeeds convoy eval binary.onnx --normalize unit --data data --predictions found.csv --force
  models numbers found.csv binary-output.npy 1e-5
  refuses 1 'data has no labels' convoy train --model flat.onnx --normalize unit --data data -o tuned
}

@test "train makes a head of another size anew, even a convolution, and eval refuses it" {
  with_classes 4
  refuses 1 'squeeze.onnx has 3 outputs, but the data has 4 classes' \
    convoy eval squeeze.onnx --normalize unit --data data
  succeeds convoy train --model squeeze.onnx --normalize unit --data data --freeze '!top.*' --steps 2 -o tuned
  says 'the head of squeeze.onnx, layer "top", .* made anew for 4 classes'
  succeeds models unchanged squeeze.onnx tuned/model.safetensors
  [[ $output == 'bn.bias bn.running_mean bn.running_var bn.weight stem.weight' ]]
  describes tuned/model.safetensors 'any(.tensors[]; .name == "bn.num_batches_tracked")'

  with_classes 2
  succeeds convoy train --model squeeze.onnx --init tuned --data data --steps 1 -o again
}

@test "image files get the model's size, unless it is left open or --image-size gives another" {
  models make
  convoy shard photos -q -o data >/dev/null
  succeeds convoy train --model squeeze.onnx --normalize imagenet --data data --steps 1 -o own
  describes own/model.safetensors '.input_shape == [3, 4, 4]'
  succeeds convoy train --model squeeze.onnx --normalize unit --image-size 6 --data data --steps 1 -o larger
  describes larger/model.safetensors '.input_shape == [3, 6, 6]'
  refuses 2 'images of mixed sizes' convoy eval open.onnx --normalize unit --data data
  succeeds convoy eval open.onnx --normalize unit --image-size 5x7 --data data
}

@test "a file from export-onnx is its model again, with its classes, its crop and its layout" {
  comes_back run val
  comes_back run unlabelled
  refuses 2 'back.onnx is from export-onnx' convoy eval back.onnx --normalize none --data val
  convoy train --data numbers --model linear --loss mae --steps 1 -q -o scaled >/dev/null
  comes_back scaled numbers

  models make
  convoy shard photos -q -o data >/dev/null
  echo 'layer { transpose { axes: [2, 0, 1] } } layer { flatten {} } layer { dropout {} }
    layer { dense {} tensor_name { key: "bias" value: "logits" } } layer { softmax {} }' >net.txtpb
  convoy train --data data --model net.txtpb --image-size 6x5 --crop-pct 0.7 --steps 1 -q -o cropped >/dev/null
  comes_back cropped data
  describes back.onnx '.input_shape == [3, 6, 5] and (.channels_last | not) and (.graph | contains("dropout"))'
}

@test "a table's model from export-onnx takes new rows by their columns' names, and trains on" {
  printf '%s\n' size,kind,y 1.5,a,no ,b,yes 4.5,c,no 2.5,a,yes >old.csv
  printf '%s\n' kind,size c,2.5 new,1.5 a, >new.csv
  convoy shard old.csv --label y --categorical kind -q -o old >/dev/null
  convoy train --data old --model mlp:4 --steps 2 -q -o table >/dev/null
  comes_back table old
  convoy shard new.csv --like back.onnx -q -o new >/dev/null
  comes_back table new
  convoy train --data old --model table --steps 2 -q -o first >/dev/null
  convoy train --data old --model back.onnx --steps 2 -q -o second >/dev/null
  cmp first/model.safetensors second/model.safetensors
}

@test "a file from export-onnx that has been changed is read by its nodes, like any other" {
  convoy export-onnx run -q -o run.onnx >/dev/null
  LC_ALL=C sed 's/\x22\x03Div/\x22\x03Mul/' run.onnx >changed.onnx
  refuses 2 'changed.onnx does not say how its inputs were scaled' convoy eval changed.onnx --data val
  says 'warning: changed.onnx has changed since export-onnx wrote it'
  succeeds convoy eval changed.onnx --normalize none --data val --json
  holds ".loss != $(convoy eval run --data val --json -q | jq .loss)"
}

@test "inspect describes an ONNX model" {
  models make
  describes binary.onnx '.kind == "onnx" and .input_shape == [3, 4, 4] and .channels_last and .parameters == 49'
  describes open.onnx '.input_shape == [3, null, null] and .outputs == 3 and .opset == 13'
  succeeds convoy inspect squeeze.onnx
  [[ $output == *stem*'conv 3x3'*bn*batch_norm* ]]
}

@test "a model that cannot be used gets one error, and nothing is written" {
  with_classes 3
  head -c 300 flat.onnx >cut.onnx
  local train=(convoy train --data data --normalize unit -o tuned)
  refuses 1 'odd.onnx: .*Hardmax \(1 node, "y"\); Softplus \(2 nodes, such as "a"\)' "${train[@]}" --model odd.onnx
  refuses 1 'cut.onnx: it is cut short' "${train[@]}" --model cut.onnx
  refuses 1 'absent.onnx' "${train[@]}" --model absent.onnx
  refuses 2 'flat.onnx is an ONNX model' "${train[@]}" --model linear --init flat.onnx
  refuses 2 'flat.onnx does not say how its inputs were scaled' convoy eval flat.onnx --data data
  refuses 1 'flat.onnx takes samples of shape \[48\], but the data has \[6\]' \
    convoy eval flat.onnx --normalize none --data rows
  printf '%s\n' size,kind,y 1.5,a,no ,b,yes 4.5,a,no >table.csv
  convoy shard table.csv --label y --categorical kind -q -o table >/dev/null
  refuses 1 "flat.onnx takes 48 values, but the data's 2 columns make 4: one for each category" \
    convoy eval flat.onnx --normalize none --data table
}

@test "mnist-8, from CNTK, gives its stored outputs and can be trained" {
  for case in 0 1 2; do gives_listed mnist-8/mnist-8.onnx 0.005 none "mnist-8/test_data_set_$case/input_0.pb"; done
}

@test "the exports of keras2onnx and tf2onnx give their listed outputs and can be trained" {
  gives_listed keras/cnn_max_mninst2.onnx 0.0001 unit
  gives_listed keras/traffic-classifier64.onnx 0.0001 none
}

@test "the exports of PyTorch 1.7 give their listed outputs and can be trained" {
  gives_listed pytorch/pytorch.onnx 0.0001 unit
  gives_listed pytorch/mnist.simplified.onnx 0.0001 unit
}
