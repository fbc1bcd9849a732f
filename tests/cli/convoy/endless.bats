#!/usr/bin/env bats
# An input that never ends is refused soon, and a long one that ends is read.

load ../helpers/fixtures

# endless REGEX LINE: the line of shell is refused. A tool that read on would be stopped at a file of 20 MB.
endless() {
  refuses 1 "$1" timeout 60 bash -c "ulimit -f 20000; $2"
}

@test "an endless pipe or device is no data set and no model" {
  for source in 'cat /dev/zero' yes; do
    endless 'not a convoy shard' "$source | convoy train --data - --model linear -o out"
    endless 'not a convoy shard' "$source | convoy inspect -"
    endless 'not a safetensors file' "$source | convoy eval - --data val"
    endless 'not a safetensors file' "$source | convoy merge-weights - -o out"
    endless 'not a safetensors file' "$source | convoy export-onnx - -o out"
    endless 'over the limit' "$source | convoy plot - -o out"
  done
  endless 'not a safetensors file' 'convoy train --data rows --model linear --init /dev/zero -o out'
  ln -s /dev/zero zero.onnx
  endless 'zero.onnx' 'convoy inspect zero.onnx'
  fails 1 'not a convoy shard' mpi 2 bash -c 'ulimit -f 20000; exec convoy eval run --data /dev/zero'
}

@test "a pipe is read no further than its shard or its model goes" {
  endless 'where its shard ends' "cat rows/$SHARD /dev/zero | convoy eval run --data -"
  endless 'cut short or damaged' "{ head -c 200 rows/$SHARD; yes; } | convoy eval run --data -"
  endless 'more bytes follow its last tensor' 'cat run/model.safetensors /dev/zero | convoy eval - --data val'
}

@test "shard refuses endless zeros and endless repeats" {
  endless 'nothing but zeros' 'convoy shard /dev/zero -o out'
  endless 'nothing but zeros' 'convoy shard x.npy --label-file /dev/zero -o out'
  endless 'repeats "y.*limit of 1 GiB' 'yes | convoy shard - -o out'
  endless 'seems endless' '{ echo x,y; yes 1.25,a; } | convoy shard - --label y -o out'
  endless 'is of no format' '{ printf %01024d 0; cat /dev/urandom; } | convoy shard - -o out'
  endless 'seems endless' '{ echo x,y; cat /dev/zero; } | convoy shard - -o out'
  endless 'seems endless' 'yes 0 | convoy shard x.npy --label-file - -o out'
}

@test "a pipe that goes on and never repeats leaves room on the disk" {
  mkdir small
  unshare --mount mount -t tmpfs -o size=20m none small || skip "this needs the right to mount"
  for line in 'seq inf | convoy shard - -o small/out' '{ printf "\x08"; yes; } | TMPDIR=small convoy inspect -'; do
    fails 1 'standard input has not ended.*would fill the disk' \
      unshare --mount bash -c "mount -t tmpfs -o size=20m none small && $line"
  done
}

@test "long pipes of repeated rows, or of zeros in an array or a model, are read whole" {
  { echo x,y && yes 1.25,a | head -n 300000 && yes 20,b | head -n 200001; } >repeats.csv
  "$CONVOY_PYTHON" -c 'import numpy; numpy.save("zeros.npy", numpy.zeros((3000, 500), "float32"))'
  for input in 'repeats.csv --label y' zeros.npy; do
    read -ra words <<<"$input"
    convoy shard "${words[@]}" --force -o from-file
    convoy shard <(cat "${words[0]}") "${words[@]:1}" --force -o from-pipe
    diff -r from-file from-pipe
  done
  convoy train --data rows --model mlp:600,600 --steps 1 -o wide
  convoy merge-weights wide/model.safetensors -o - | convoy merge-weights - -o piped.safetensors
  check mean piped.safetensors wide/model.safetensors
  convoy shard images.npy{,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,} -o - | convoy inspect - --verify
}
