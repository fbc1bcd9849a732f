# shellcheck shell=bash
# shellcheck disable=SC2154  # `run` sets output
# One run, spread over ranks and threads in several ways. Load it after fixtures.

export OMPI_MCA_mpi_yield_when_idle=1

# has_one_model "RANKS THREADS MICRO_BATCH,..." COMMAND...: each spread gives the scores and the file of one thread.
has_one_model() {
  local spread spreads ranks threads micro_batch expected
  succeeds "${@:2}" --threads 1 -o alone --force
  expected=$(jq -c '{weights_hash, loss, val}' <<<"$output")
  IFS=, read -ra spreads <<<"$1"
  for spread in "${spreads[@]}"; do
    read -r ranks threads micro_batch <<<"$spread"
    succeeds mpi "$ranks" "${@:2}" --threads "$threads" ${micro_batch:+--micro-batch "$micro_batch"} -o spread --force
    holds "{weights_hash, loss, val} == $expected"
    cmp alone/model.safetensors spread/model.safetensors
  done
}
