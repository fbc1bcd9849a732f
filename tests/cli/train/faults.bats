#!/usr/bin/env bats
# Disks, shards, replicas and processes that fail in mid-run. tests/faults has the cases that are slow or need root.

load ../helpers/fixtures
load ../helpers/live_ranks
load ../helpers/kills

TRAIN=(convoy train --data rows --val val --model linear --steps 3 --checkpoint-every 0.001s --threads 1 --resume -q)

# fail_each CALL ERROR REASON: a resumed run has each such system call fail in turn, and is then resumed again.
fail_each() {
  need_strace
  succeeds "${TRAIN[@]}" -o whole
  exits 75 "${TRAIN[@]}" --time-limit 0.001s -o begun
  local number failures=0
  for ((number = 1; ; ++number)); do
    rm -rf out && cp -r begun out
    run --separate-stderr strace -o calls -y -e "trace=/^$1" -e "inject=/^$1:error=$2:when=$number" "${TRAIN[@]}" -o out
    grep INJECTED calls || break
    # Not every file system can sync a folder, so that failure alone is passed over.
    if grep -q 'fsync([0-9]*<.*/out>).*INJECTED' calls; then continue; fi
    [[ $status -eq 1 ]]
    says "^train: cannot write (out/[a-z0-9.-]+|the results): $3"
    [[ -z $(find out -name '.*') ]]
    succeeds convoy inspect out --verify
    succeeds "${TRAIN[@]}" -o out
    same_runs whole out
    ((++failures))
  done
  ((failures > 5))
}

@test "a full disk at any write ends the run with the cause, and it resumes" {
  fail_each write ENOSPC 'No space left on device'
}

@test "a failure of any sync ends the run with the cause, and it resumes" {
  fail_each fsync EIO 'Input/output error'
}

@test "a failure of any rename ends the run with the cause, and it resumes" {
  fail_each rename EIO 'Input/output error'
}

@test "a save that fails on rank 0 ends every rank, with one message" {
  need_strace
  succeeds mpi 3 "${TRAIN[@]}" -o whole
  exits 75 mpi 3 "${TRAIN[@]}" --time-limit 0.001s -o out
  fails 1 'cannot write out/.*: Disk quota exceeded' \
    mpi 1 strace -o /dev/null -e inject=fsync:error=EDQUOT:when=3+ "${TRAIN[@]}" -o out : -np 2 "${TRAIN[@]}" -o out
  succeeds mpi 3 "${TRAIN[@]}" -o out
  same_runs whole out
}

@test "a damaged block that one rank reaches in mid-run ends the job, which resumes once it is mended" {
  "$CONVOY_PYTHON" -c 'import numpy; numpy.save("wide.npy", numpy.random.RandomState(0).rand(101, 4096).astype("f4"))'
  convoy shard wide.npy --label-file classes.npy -q -o wide
  mkdir other-host && cp -r wide other-host
  train=(convoy train --data wide --model linear --no-shuffle --batch-size 8 --epochs 2 --checkpoint-every 0.001s --resume)
  succeeds mpi 2 "${train[@]}" -o whole
  both=(mpi 1 "${train[@]}" -o out : -np 1 -wdir "$PWD/other-host" "${train[@]}" -o out)
  exits 75 mpi 2 "${train[@]}" --time-limit 0.001s -o out
  damage "other-host/wide/$SHARD" 1000000
  fails 1 "rank 1 on $(hostname): .*$SHARD.* is damaged" "${both[@]}"
  describes out '.step >= 1 and .step < 13'
  cp "wide/$SHARD" other-host/wide
  succeeds "${both[@]}"
  same_runs whole out
}

@test "ranks whose weights have drifted apart are named, and nothing of theirs is saved" {
  # The two devices round an update differently.
  train=(convoy train --data rows --model mlp:64 --batch-size 5 -o out)
  refuses 1 "after step 21 .*the ranks' weights differ: rank 0 on .* has [0-9a-f]+, rank 2 on .* has [0-9a-f]+$" \
    mpi 2 "${train[@]}" : -np 1 "${train[@]}" --device reference
}

@test "batch norm's statistics are the whole job's, so the last validation is eval's score" {
  echo 'layer { dense { outputs: 9 } } layer { batch_norm {} } layer { tanh {} } layer { dense {} }' >net.txtpb
  succeeds mpi 3 convoy train --data rows --val val --model net.txtpb --batch-size 12 --bn-group 4 --lr 0.05 --json -o out
  alone=$(convoy eval out/model.safetensors --data val --json)
  holds ".val.confusion == $(jq -c .confusion <<<"$alone") and (.val.loss - $(jq .loss <<<"$alone") | fabs) < 1e-6"
}

@test "a loss that is not finite on one rank leaves the last good checkpoint" {
  # Row 60 is the last of the third batch, so only the last rank sees it.
  convoy shard x.npy --regress-file y-huge.npy --no-shuffle -o huge
  train=(mpi 3 convoy train --data huge --model linear --normalize none --no-shuffle --batch-size 20 --resume -o out)
  for _ in 1 2; do exits 75 "${train[@]}" --time-limit 0.001s; done
  refuses 1 'the loss is not finite at step 3 ' "${train[@]}"
  describes out '.step == 2'
}

@test "a run survives 10 SIGKILLs, each resumed on other ranks, with the unbroken run's hash" {
  survive_kills 10 1
}
