#!/usr/bin/env bats
# Five kinds of network, with no flag and the default batch: each has one hash on up to 32 ranks and 16 threads, and
# through 200 SIGKILLs. CONVOY_KILL_SEED picks other ranks, victims and delays, and CONVOY_KILLS another number of kills.

load ../cli/helpers/fixtures
load ../cli/helpers/live_ranks
load ../cli/helpers/kills
load ../cli/helpers/spreads

# keeps_its_bits STEPS OPTION...: the run that is killed has so many steps.
keeps_its_bits() {
  has_one_model "2 1,3 1,5 1,8 1,32 1,1 2,1 7,1 16,1 1 1,1 2 5,2 7 17,3 2 256" convoy train "${@:2}" --steps 9 --json
  # shellcheck disable=SC2034  # survive_kills reads it
  VICTIM=(convoy train "${@:2}" --keep 2 --resume)
  survive_kills "${CONVOY_KILLS:-200}" "${CONVOY_KILL_SEED:-1}" "$1"
}

make_photos() {
  "$CONVOY_PYTHON" -c 'import numpy as np
np.save("photos.npy", np.random.default_rng(0).integers(256, size=(300, 3, 12, 12), dtype="uint8"))
np.save("kinds.npy", np.arange(300) % 10)'
  convoy shard photos.npy --label-file kinds.npy -q -o photos
}

@test "mlp" {
  keeps_its_bits 3000 --data rows --val val --model mlp:256,256
}

@test "cnn" {
  make_photos
  keeps_its_bits 1000 --data photos --model cnn
}

@test "resnet20" {
  make_photos
  keeps_its_bits 300 --data photos --model resnet20 --augment hflip,crop:1
}

@test "sparse rows" {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/sparse.py" rows
  convoy shard csr.npz --label-file kinds.npy -q -o wide
  keeps_its_bits 2000 --data wide --model mlp:20 --sparse-updates
}

@test "a network from ONNX" {
  succeeds convoy train --data images --model every-layer.txtpb --steps 1 -o first
  succeeds convoy export-onnx first -o net.onnx
  keeps_its_bits 1000 --data images --model net.onnx
}
