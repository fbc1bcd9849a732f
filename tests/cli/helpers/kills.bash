# shellcheck shell=bash
# shellcheck disable=SC2154  # live_ranks.bash sets job
# One run through many SIGKILLs, for tests/cli and tests/faults. Load it after fixtures and live_ranks.

VICTIM=(convoy train --data images --val images --model victim.txtpb --batch-size 13 --bn-group 6
  --augment "hflip,crop:1" --val-every 7steps --keep 2 --resume)

unfinished_files() {
  find out -name '*.unfinished-*' 2>/dev/null | sort
}

# kill_a_job STEPS: resumes the run on 1 to 5 ranks, and kills one or all of them. Its status is left in $ended.
kill_a_job() {
  local ranks=$((1 + RANDOM % 5)) victims='pid.*' rank
  if ((RANDOM % 2)); then victims=pid.$((RANDOM % ranks)); fi
  local options=(--threads $((1 + RANDOM % 2)) --micro-batch $((1 + RANDOM % 5))
    --checkpoint-every "0.0$((RANDOM % 2))1s")
  start_ranks "$ranks" "${VICTIM[@]}" --steps "$1" "${options[@]}" -o out
  for ((rank = 0; rank < ranks; ++rank)); do soon test -s "pid.$rank"; done
  # Starting takes most of so short a job, so most kills wait until it has logged some steps.
  if ((RANDOM % 5)); then soon grep -qE 'epoch [0-9]|has finished|hint:' log; fi
  nap $((RANDOM % 80))
  # shellcheck disable=SC2086  # it is a pattern
  signal_ranks KILL $victims 2>/dev/null || true
  ended=0
  wait "$job" || ended=$?
  job=
  soon ranks_are_gone
}

# finish_as_whole STEPS: on 3 ranks, the run ends with the hash and the files of the unbroken one.
finish_as_whole() {
  succeeds mpi 3 "${VICTIM[@]}" --steps "$1" -q --json -o out
  holds ".finished and .weights_hash == $(jq .weights_hash whole.json)"
  cp {whole,out}/config.toml # a finished run keeps its last job's --threads
  same_runs whole out
  rm -r out
}

# survive_kills KILLS SEED [STEPS]: leaves in $in_saves how many of them left a file half written. If the machine is so
# fast that the run ends first, the remaining kills go to another.
survive_kills() {
  local steps=${3:-$((100 * $1))} kills=0 runs=1 saved=0 ended before step
  # It has enough weights for the ranks to divide the optimiser's state.
  cat >victim.txtpb <<'END'
layer { conv { channels: 4 kernel: 3 bias: false } } layer { batch_norm {} } layer { relu {} }
layer { flatten {} } layer { dropout {} } layer { dense { outputs: 96 } } layer { relu {} } layer { dense {} }
END
  "${VICTIM[@]}" --steps "$steps" --threads 1 -q --json -o whole >whole.json
  export OMPI_MCA_mpi_yield_when_idle=1 # ranks that spin on a busy machine would hardly reach a save
  RANDOM=$2 in_saves=0
  while ((kills < $1)); do
    before=$(unfinished_files)
    kill_a_job "$steps"
    if ((ended == 0)); then
      finish_as_whole "$steps"
      saved=0 runs=$((runs + 1))
      continue
    fi
    ((++kills))
    echo "kill $kills: status $ended; $(job_messages)"
    # If mpirun was still starting, only one of its status and its message may tell of the kill.
    ((ended == 128 + 9)) || [[ $(job_messages) == *'exited on signal 9'* ]]
    lists_each_unfinished_file_once out
    if [[ -n $(unfinished_files) && $(unfinished_files) != "$before" ]]; then ((++in_saves)); fi
    if ((saved == 0)) && [[ ! -e out/resume.safetensors ]]; then continue; fi
    step=$(convoy inspect out --verify --json | jq -e .step)
    ((step >= saved))
    saved=$step
  done
  finish_as_whole "$steps"
  echo "# $kills kills in $runs run(s), $in_saves inside a save, the last at step $saved of $steps; seed $2" >&3
}
