#!/usr/bin/env bats
# A disk that really fills up: a small tmpfs in a private mount namespace.

load ../cli/helpers/fixtures

@test "a full disk ends every rank with the cause, and the run resumes where there is room" {
  mkdir disk
  unshare --mount mount -t tmpfs none disk || skip "this needs the right to mount"
  train=(convoy train --data rows --model mlp:256 --epochs 100 --keep 100 --checkpoint-every 0.001s --resume -q)
  succeeds mpi 2 "${train[@]}" -o whole
  export -f mpi
  fails 1 'cannot write disk/out/.*: No space left on device' unshare --mount bash -c '
    mount -t tmpfs -o size=512k none disk && trap "cp -r disk/out out" EXIT && mpi 2 "$@" -o disk/out' - "${train[@]}"
  says 'hint: free some space'
  [[ -z $(find out -name '.*') ]]
  describes out '.step > 2 and .finished == false'
  succeeds mpi 2 "${train[@]}" -o out
  same_runs whole out
}
