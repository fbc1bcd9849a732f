#!/usr/bin/env bats
# convoy merge-weights

load fixtures

@test "--last averages a run's last epochs into a model that eval takes" {
  succeeds convoy merge-weights run --last 2 -o merged.safetensors --json
  says_nothing
  holds '. == {inputs: ["run/epoch-0002.safetensors", "run/epoch-0003.safetensors"], output: "merged.safetensors",
    tensors: 2}'
  check mean merged.safetensors run/epoch-000{2,3}.safetensors
  describes merged.safetensors '.kind == "model" and .provenance.merged == 2 and .provenance.step == 18'
  succeeds convoy eval merged.safetensors --data val
}

@test "floats keep their type, f16 neither overflows nor vanishes, and integers are the last input's" {
  succeeds convoy merge-weights mixed-{1,2,3}.safetensors -o merged.safetensors
  check mean merged.safetensors mixed-{1,2,3}.safetensors
}

@test "merge-weights replaces a file only with --force, and only if it succeeds" {
  cp mixed-1.safetensors merged.safetensors
  refuses 1 'already exists' convoy merge-weights run --last 2 -o merged.safetensors
  damage run/epoch-0001.safetensors -8
  refuses 1 'epoch-0001.safetensors is damaged' convoy merge-weights run --last 3 --force -o merged.safetensors
  succeeds convoy merge-weights run --last 2 --force -o merged.safetensors
  check mean merged.safetensors run/epoch-000{2,3}.safetensors
}

@test "merge-weights refuses other shapes, and drops no tensor in silence" {
  refuses 1 '"0.weight" is \[2, 6\] in plain-numbers.* but \[7, 6\] in plain-classes' \
    convoy merge-weights plain-{classes,numbers}.safetensors -o merged.safetensors
  convoy train --data rows --model mlp:7 --steps 1 -o deeper
  refuses 1 '"2.weight" is in deeper.* but not in run' convoy merge-weights {run,deeper}/model.safetensors -o merged
  refuses 1 '"2.weight" is in deeper.* but not in run' convoy merge-weights {deeper,run}/model.safetensors -o merged
}

@test "merge-weights refuses another network, other classes or another scaling" {
  convoy shard x.npy --label-file classes-names.npy -o names
  convoy shard x.npy --label-file classes-numbers.npy -o digits
  train=(convoy train --data names --model mlp:4:relu --steps 1)
  "${train[@]}" -o base
  "${train[@]}" --model mlp:4:tanh -o networks
  "${train[@]}" --normalize none -o preprocessing
  convoy train --data digits --model mlp:4:relu --steps 1 -o classes
  for other in networks classes preprocessing; do
    refuses 1 "have different $other" convoy merge-weights {base,"$other"}/model.safetensors -o merged.safetensors
  done
}

@test "merge-weights warns of models that began from different weights" {
  convoy train --data rows --model linear --seed 1 --steps 1 -o other
  succeeds convoy merge-weights {run,other}/model.safetensors -o merged.safetensors
  says 'warning: .*began from different weights'
  check mean merged.safetensors {run,other}/model.safetensors
}

@test "merge-weights refuses inputs that are not there" {
  refuses 1 '--last 4 is more than the 3 epoch files' convoy merge-weights run --last 4 -o merged
  refuses 2 'run is a folder' convoy merge-weights run -o merged
  says 'hint: add --last'
  refuses 2 '--last takes a run folder' convoy merge-weights run/model.safetensors --last 1 -o merged
  refuses 1 'cannot open absent' convoy merge-weights run/model.safetensors absent -o merged
}

@test "a pickled PyTorch checkpoint gets the Python that converts it" {
  printf 'PK\003\004 and the rest of a zip file' >model.pt
  refuses 1 'pickled PyTorch checkpoint' convoy merge-weights model.pt -o merged.safetensors
  says 'hint: .*save_file\(torch.load'
}
