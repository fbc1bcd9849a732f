# shellcheck shell=bash
# shellcheck disable=SC2154  # `run` sets status, output and stderr
# What every test file loads. Each test starts in a folder of its own, with a copy of setup_suite.bash's files.

bats_require_minimum_version 1.8.0

# Test files run side by side, and an mpirun that ends can remove the session folder that another is making.
export OMPI_MCA_orte_tmpdir_base=$BATS_FILE_TMPDIR

# The one shard of a small data set.
export SHARD=part-0001-of-0001.shard

# What each of two ranks sends in a step besides its gradient: the loss and the other scalars.
export SCALAR_BYTES=560

# shellcheck disable=SC2034
TOOLS=(shard train eval merge-weights allreduce-bench inspect export-onnx export-hf submit sweep work plot)

setup() {
  cp -r "$BATS_SUITE_TMPDIR/files" "$BATS_TEST_TMPDIR/work"
  cd "$BATS_TEST_TMPDIR/work" || return
}

teardown() {
  if [[ -n ${job:-} ]]; then stop_job KILL; fi
}

# mpi RANKS COMMAND...: a hang fails.
mpi() {
  timeout --kill-after 5 60 mpirun --oversubscribe -np "$@"
}

# nap MILLISECONDS
nap() {
  sleep "$1e-3"
}

# Gives the tools two make-believe GPUs; see tests/cuda/README.md.
use_stand_in() {
  local folder=$CONVOY_BIN/../stand-in
  [[ -e $folder/libconvoy-nccl.so ]] || skip "this build has no stand-in for NVIDIA's libraries"
  export CONVOY_MODULES=$folder LD_LIBRARY_PATH=$folder
  unset CUDA_VISIBLE_DEVICES
}

# check COMMAND ARGUMENT...: see check.py.
check() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/check.py" "$@"
}

# tuning COMMAND ARGUMENT...: see tuning.py.
tuning() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/tuning.py" "$@"
}

# exits STATUS COMMAND...: leaves the streams in $output and $stderr. Bats shows them if the test fails.
exits() {
  run --separate-stderr "${@:2}"
  printf '$ %s\nstatus: %s\nstdout: %s\nstderr: %s\n' "${*:2}" "$status" "$output" "$stderr"
  [[ $status -eq $1 ]]
}

succeeds() {
  exits 0 "$@"
}

# says REGEX: exactly one line of the last command's stderr matches.
says() {
  [[ $(grep -cE -- "$1" <<<"$stderr") -eq 1 ]]
}

says_nothing() {
  [[ -z $stderr ]]
}

# fails STATUS REGEX COMMAND...: nothing on stdout, and one message that matches, with at most one hint.
fails() {
  exits "$1" "${@:3}"
  [[ -z $output ]]
  says "^[a-z-]+: .*$2"
  [[ $(grep -c '^  hint: ' <<<"$stderr") -le 1 ]]
}

# refuses STATUS REGEX COMMAND...: fails, and no file or folder is made, changed or removed.
refuses() {
  local before
  before=$(snapshot)
  fails "$@"
  diff <(echo "$before") <(snapshot)
}

snapshot() {
  find . -type f -exec cksum {} + -o -print | sort
}

# holds FILTER: the last command printed one JSON value, of which the filter is true.
holds() {
  jq -e --slurp "length == 1 and (.[0] | $1)" <<<"$output" >/dev/null
}

# logged RUN FILTER: the filter is true of the list of lines in the run's metrics.jsonl.
logged() {
  cat "$1/metrics.jsonl"
  jq -e --slurp "$2" "$1/metrics.jsonl" >/dev/null
}

# describes PATH FILTER: the filter is true of what inspect says.
describes() {
  succeeds convoy inspect "$1" --json
  holds "$2"
}

# lists FOLDER NAME...: the folder holds exactly these, counting hidden files.
lists() {
  diff <(find "$1" -mindepth 1 -maxdepth 1 -printf '%f\n' | sort) <(printf '%s\n' "${@:2}" | sort)
}

# same_runs RUN RUN: the same files, and the same bytes in all but those that hold times.
same_runs() {
  diff --exclude 'resume*.safetensors' --exclude metrics.jsonl "$1" "$2"
  diff <(jq -c 'del(.seconds)' "$1/metrics.jsonl") <(jq -c 'del(.seconds)' "$2/metrics.jsonl")
}

# one_step COMMAND...: resumes a run of train for one step, since a limit that has passed already lets a job take one.
one_step() {
  exits 75 "$@" --resume --time-limit 0.001s --json
}

# lists_each_unfinished_file_once FOLDER: no two jobs have left a temporary file of one target there.
lists_each_unfinished_file_once() {
  [[ -z $(find "$1" -name '*.unfinished-*' 2>/dev/null | sed 's/unfinished-.*//' | sort | uniq -d) ]]
}

# differ FILE FILE: both exist, and their bytes differ.
differ() {
  exits 1 cmp "$1" "$2"
}

# damage FILE OFFSET: overwrites four bytes. A negative offset counts from the end.
damage() {
  local offset=$2
  if ((offset < 0)); then offset=$(($(stat -c %s "$1") + offset)); fi
  printf 'XXXX' | dd of="$1" bs=1 seek="$offset" conv=notrunc status=none
}

flags_of() {
  convoy "$1" --list-options | cut -f 1 | sort
}

# need_readers NAME...: hdf5, nifti, parquet, tiff or webp.
need_readers() {
  local reader
  for reader in "$@"; do
    grep -qx "$reader" "$CONVOY_BIN/../readers.txt" || skip "this build has no $reader reader"
  done
}

need_strace() {
  strace -o /dev/null true || skip "strace is missing, or may not trace here"
}

need_namespaces() {
  unshare --net --mount --uts --pid --fork --mount-proc ip link add probe type bridge ||
    skip "this needs iproute2, and the right to make namespaces"
}

# on_hosts COUNT RATE COMMAND...: see tests/rigs/with-hosts.
on_hosts() {
  # The hosts share this machine's cores, which Open MPI cannot know.
  OMPI_MCA_mpi_yield_when_idle=1 timeout --kill-after 5 120 "$REPO/tests/rigs/with-hosts" "$@"
}

# start_job FILE COMMAND...: starts the command in the background, and waits until it has made FILE.
start_job() {
  # A command in the background ignores SIGINT, and under nohup SIGHUP.
  env --default-signal=HUP,INT "${@:2}" >/dev/null 2>&1 3>&- &
  job=$!
  for _ in {1..600}; do
    if [[ -e $1 ]]; then return; fi
    sleep 0.05
  done
  return 1
}

# stop_job SIGNAL
stop_job() {
  kill -s "$1" "$job" || true
  wait "$job" 2>/dev/null || true
  job=
}
