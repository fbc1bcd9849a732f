# shellcheck shell=bash
# Bats runs this once. It puts the tools on PATH and makes the files of which each test gets a copy.
# Bats looks for it beside the test file, so each folder here has a link to it.

setup_suite() {
  local here
  here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
  export REPO=${here%/tests/*}
  CONVOY_BIN=$(cd "${CONVOY_BIN:-$REPO/build/bin}" && pwd -P) || return
  export CONVOY_BIN PATH=$CONVOY_BIN:$PATH
  export CONVOY_PYTHON=${CONVOY_PYTHON:-/usr/bin/python3} PYTHONDONTWRITEBYTECODE=1
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export CUDA_VISIBLE_DEVICES= # so that --device auto is the CPU
  # Shared memory needs no search for network cards, and a failed job no pause before its ranks are killed.
  export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_odls_base_sigkill_timeout=0
  export UCX_MEM_EVENTS=no # see convoy-install(7)

  mkdir "$BATS_SUITE_TMPDIR/files"
  (cd "$BATS_SUITE_TMPDIR/files" && make_files "$REPO/tests/cli/helpers" >/dev/null)
}

# Besides the arrays of make_inputs.py: five data sets, a network with every kind of layer, and a finished run.
make_files() {
  cp "$1/every-layer.txtpb" . &&
    "$CONVOY_PYTHON" "$1/make_inputs.py" &&
    convoy shard x.npy --label-file classes.npy --no-shuffle -o rows &&
    convoy shard x-val.npy --label-file classes-val.npy -o val &&
    convoy shard x.npy --regress-file y.npy --no-shuffle -o numbers &&
    convoy shard images.npy --label-file labels.npy -o images &&
    convoy shard x.npy -q -o unlabelled &&
    convoy train --data rows --val val --model linear --epochs 3 --batch-size 20 --lr 0.05 -q -o run
}
