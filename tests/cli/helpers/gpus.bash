# shellcheck shell=bash
# shellcheck disable=SC2154  # `run` sets output
# For the tests of training on the stand-in for GPUs.

# agrees RANKS COMMAND...: on that many GPUs, in either order of the streams' work, it gives the CPU's weights and loss.
agrees() {
  succeeds "${@:2}" --device cpu --force -o cpu --json
  local loss order
  loss=$(jq .loss <<<"$output")
  for order in late early; do
    CONVOY_STAND_IN_ORDER=$order CONVOY_STAND_IN_DEVICES=$1 succeeds mpi "$1" "${@:2}" --device cuda --force -o gpu --json
    holds ".device == \"cuda\" and (.loss - $loss | fabs) < 1e-5"
    check close gpu/model.safetensors cpu/model.safetensors
  done
}
