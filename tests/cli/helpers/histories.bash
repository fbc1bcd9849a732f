# shellcheck shell=bash
# A random history of one run folder, for tests/cli and tests/faults. Load it after fixtures.

# survive_history MOVES SEED: see histories.py. The count of each kind of move is left in $output.
survive_history() {
  need_strace
  convoy shard x-val.npy --regress-file y-val.npy -q -o numbers-val
  cp -r numbers-val numbers-broken
  damage "numbers-broken/$SHARD" 1000
  export OMPI_MCA_mpi_yield_when_idle=1
  succeeds env --default-signal "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/histories.py" "$2" "$1"
}
