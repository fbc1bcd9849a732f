#!/usr/bin/env bats
# The cache of kernel timings. Nothing here depends on which kernel wins.

load ../helpers/fixtures

export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/work/cache

TRAIN=(convoy train --data images --model cnn --steps 3)
ONE_THREAD=("${TRAIN[@]}" --threads 1)

# answer_with ALGORITHM: as if it had won every timing.
answer_with() {
  sed -i "s/\t.*/\t$1/" cache/convoy/kernels-*.tsv
}

@test "timings are kept, and a later run takes the same kernels without timing them" {
  succeeds "${ONE_THREAD[@]}" -o first
  grep -q '^forward of conv.*winograd or direct or onednn' cache/convoy/kernels-*.tsv
  cp -r cache before
  succeeds "${ONE_THREAD[@]}" -o second
  same_runs first second
  diff -r before cache
  for algorithm in winograd onednn; do
    answer_with "$algorithm"
    succeeds "${ONE_THREAD[@]}" -o "$algorithm"
    succeeds "${ONE_THREAD[@]}" --reproducible -o "reproducible-$algorithm"
  done
  differ {winograd,onednn}/model.safetensors
  same_runs reproducible-{winograd,onednn}
}

@test "a cache that is spoilt or cannot be written leaves the choice to the rules" {
  succeeds "${ONE_THREAD[@]}" --disable tuning -o ruled
  [[ ! -e cache ]]
  succeeds "${ONE_THREAD[@]}" -o timed
  answer_with unheard-of
  succeeds "${ONE_THREAD[@]}" -o spoilt
  cmp {ruled,spoilt}/model.safetensors
  touch file
  XDG_CACHE_HOME=$PWD/file succeeds "${ONE_THREAD[@]}" -o unwritable
  cmp {ruled,unwritable}/model.safetensors
}

@test "nothing is timed on shared cores" {
  succeeds "${TRAIN[@]}" --threads $(($(nproc) + 1)) -o out
  [[ ! -e cache ]]
}
