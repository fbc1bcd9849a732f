#!/usr/bin/env bats
# convoy eval --npy and --layer, and the errors of autoencoders.
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures

# numpy CODE: runs with NumPy's names, and fails if an assert does.
numpy() {
  "$CONVOY_PYTHON" -c "from numpy import *; $1"
}

@test "--npy has the logits in source order, on any number of ranks" {
  succeeds convoy eval run --data val --npy logits.npy --predictions out.csv --json
  holds '.samples == 150 and .accuracy > 0'
  says 'wrote float32 \[150, 7\] to logits.npy'
  numpy 'e = exp(load("logits.npy")); p = loadtxt("out.csv", delimiter=",", skiprows=1)[:, 3:]
assert e.dtype == float32 and allclose(e / e.sum(1, keepdims=True), p, atol=1e-6)'
  mpi 3 convoy eval run --data val --npy ranks.npy
  cmp logits.npy ranks.npy
  convoy eval run --data val --npy - | cmp - logits.npy
  convoy shard x-val.npy -o bare
  convoy eval run --data bare --npy bare.npy
  cmp logits.npy bare.npy
}

@test "--layer gives each layer's output, with PyTorch's axes" {
  convoy train --data images --model every-layer.txtpb --steps 2 -o net
  for layer in conv1 1 2 3 conv2 7 hidden fc; do
    convoy eval net --data images --npy "$layer.npy" --layer "$layer"
  done
  numpy 'conv = load("conv1.npy"); assert conv.shape == (53, 5, 8, 8)
assert allclose(load("1.npy"), maximum(conv, 0), atol=1e-6)
assert allclose(load("2.npy"), load("1.npy").reshape(53, 5, 4, 2, 4, 2).max((3, 5)), atol=1e-6)
assert array_equal(load("3.npy"), load("2.npy")) and load("hidden.npy").shape == (53, 11)'
  convoy eval net --data images --npy logits.npy
  cmp logits.npy fc.npy
  succeeds mpi 3 convoy eval net --data images --npy ranks.npy --layer conv2 --json
  holds '.shape == [53, 4, 5, 2]'
  cmp conv2.npy ranks.npy
}

@test "--layer takes data of other classes" {
  convoy train --data rows --model mlp:5 --steps 2 -o net
  convoy shard x.npy --label-file classes-names.npy -o others
  convoy eval net --data rows --npy own.npy --layer 1
  convoy eval net --data others --npy others.npy --layer 1
  cmp own.npy others.npy
}

@test "--layer runs on a GPU's stand-in, whose last micro-batch is padded" {
  convoy train --data rows --model mlp:5 --steps 2 -o net
  convoy eval net --data rows --npy own.npy --layer 1
  use_stand_in
  convoy eval net --data numbers --npy gpu.npy --layer 1 --device cuda --micro-batch 16
  numpy 'assert allclose(load("gpu.npy"), load("own.npy"), atol=1e-5)'
}

@test "mistakes with --npy and --layer are refused with the cure" {
  convoy train --data images --model every-layer.txtpb --steps 1 -o net
  eval=(convoy eval net --data images)
  refuses 2 'has no layer "conv"' "${eval[@]}" --npy out.npy --layer conv
  says 'the nearest are conv1, conv2'
  refuses 2 'has no layer "hiden"' "${eval[@]}" --npy out.npy --layer hiden
  says 'the nearest are hidden'
  refuses 2 '--layer goes with --npy' "${eval[@]}" --layer hidden
  refuses 2 'no --predictions' "${eval[@]}" --layer hidden --npy out.npy --predictions out.csv
  refuses 2 'both name' "${eval[@]}" --npy out --predictions ./out
  refuses 2 'out.csv would not be' "${eval[@]}" --npy out.csv
  refuses 1 'x.npy already exists' "${eval[@]}" --npy x.npy
  refuses 2 'is an input' "${eval[@]}" --npy net/model.safetensors --force
  refuses 1 'too large' bash -c 'ulimit -f 4; convoy eval net --data images --npy out.npy --layer conv1 -q'
}

@test "an autoencoder needs no labels, and gives each sample's error" {
  convoy train --data unlabelled --val unlabelled --target input --model mlp:3 --epochs 2 --monitor r2 -o auto
  succeeds convoy eval auto --data unlabelled --predictions errors.csv --json
  [ "$(head -n 1 errors.csv)" = id,error ]
  holds "(.per_target | length) == 6 and
    (.mse / $(awk -F, 'NR > 1 { sum += $2 } END { printf "%.12f", sum / 101 }' errors.csv) - 1 | fabs) < 1e-9"
  mpi 3 convoy eval auto --data val --predictions labelled.csv
  [ "$(head -n 1 labelled.csv)" = id,label,error ]
  diff <(tail -n +2 labelled.csv | cut -d, -f 2) <(numpy 'print(*load("classes-val.npy"), sep="\n")')
  succeeds convoy merge-weights auto/model.safetensors auto/best.safetensors --greedy unlabelled -o soup.safetensors
}

@test "an autoencoder of many features has short results" {
  numpy 'save("wide.npy", random.RandomState(0).rand(20, 300).astype("f"))'
  convoy shard wide.npy -o wide
  convoy train --data wide --target input --model mlp:3 --steps 1 -o auto
  succeeds convoy eval auto --data wide --json
  holds '.per_target == null and .mse > 0'
  succeeds convoy eval auto --data wide
  [ "${#lines[@]}" -eq 6 ]
}

@test "an autoencoder of images writes its reconstructions, whose errors are those of the CSV" {
  for patch in "" "--patch 5x6"; do
    rm -rf auto out
    # shellcheck disable=SC2086
    convoy train --data images --target input --model mlp:4 $patch --steps 2 -o auto
    convoy eval auto --data images --predictions - >one.csv
    mpi 3 convoy eval auto --data images --predictions three.csv --micro-batch 3 --force
    cmp one.csv three.csv
    mpi 3 convoy eval auto --data images --predictions out
    numpy 'made = array([load(f"out/{row}.npy") for row in range(1, 54)]); assert made.shape == (53, 1, 8, 8)
rows = loadtxt("one.csv", delimiter=",", skiprows=1); assert array_equal(rows[:, 1], load("labels.npy"))
assert allclose(rows[:, 2], ((made[:, 0] - load("images.npy")) ** 2).mean((1, 2)), rtol=1e-5)'
  done
  refuses 1 'an inner layer cannot be stitched' convoy eval auto --data images --npy codes.npy --layer 1
}

@test "the library predicts each pixel as eval does, through a window or from raw inputs" {
  library=$CONVOY_BIN/../libcore
  [[ -e $library/libconvoy.so && $(ldd "$library/libconvoy.so") != *san.so* ]] || skip "no plain libconvoy is built here"
  cat >pixels.cpp <<'END'
#include <cstdio>
#include "api/api.h"
int main(int, char** argv) {
  convoy::api::Model model(argv[1]);
  convoy::api::Dataset data("colour");
  const std::vector<float> rows = *argv[2] == 'r' ? model.predict(data.read(0).input) : model.predict(data);
  std::fwrite(rows.data(), 4, rows.size(), stdout);
  return rows.size() % model.outputs() == 0 ? 0 : 1;
}
END
  c++ -std=c++20 -I "$REPO/libcore" pixels.cpp -L "$library" -lconvoy -Wl,-rpath,"$library" -o pixels
  convoy shard nchw.npy --layout nchw --no-shuffle -o colour
  convoy train --data colour --target input --model mlp:4 --steps 1 -o whole
  convoy train --data colour --target input --model mlp:4 --steps 1 --patch 2x3 -o patched
  convoy eval whole --data colour --predictions one
  convoy eval patched --data colour --predictions two
  ./pixels whole raw >raw.bin
  ./pixels patched data >data.bin
  numpy 'assert allclose(fromfile("raw.bin", "f"), load("one/1.npy").ravel(), atol=1e-6)
assert array_equal(fromfile("data.bin", "f"), ravel([load("two/1.npy"), load("two/2.npy")]))'
}
