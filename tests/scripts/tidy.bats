#!/usr/bin/env bats
# scripts/checks/tidy.py: neither its cache nor its plugin hides a finding.
# shellcheck disable=SC2154  # `run` sets output

bats_require_minimum_version 1.8.0

# The cache is empty, but for a plugin that scripts/lint has built.
setup_file() {
  mkdir "$BATS_FILE_TMPDIR/convoy-lint"
  cp "${XDG_CACHE_HOME:-$HOME/.cache}"/convoy-lint/*.so "$BATS_FILE_TMPDIR/convoy-lint" || true
  export XDG_CACHE_HOME=$BATS_FILE_TMPDIR REPO=$BATS_TEST_DIRNAME/../..
}

setup() {
  mkdir -p "$BATS_TEST_TMPDIR"/one/{build,libcore,library}
  cd "$BATS_TEST_TMPDIR/one" || return
  cp "$REPO/.clang-tidy" .
  echo '#define DECLARE(name) inline int* name()' >library/library.h
  echo 'inline int* none() { return 0; }  // NOLINT' >libcore/own.h
  printf '%s\n' '#include <library.h>' '#include "own.h"' '#ifdef MORE' 'DECLARE(more) { return 0; }' '#endif' \
    "// $BATS_TEST_NAME" >libcore/own.cpp
}

# tidy [FLAG]
tidy() {
  jq -n --arg file "$PWD/libcore/own.cpp" --arg flags "-isystem $PWD/library ${1:-}" \
    '[{file: $file, command: "c++ \($flags) -o own.o -c \($file)"}]' >build/compile_commands.json
  "${CONVOY_PYTHON:-/usr/bin/python3}" "$REPO/scripts/checks/tidy.py" build --only own.cpp
}

@test "a unit that passed is not checked again, even in another checkout" {
  run -0 tidy
  [[ $output == '1 units: 1 passed' ]]
  cp -r . ../two && cd ../two
  run -0 tidy
  [[ $output == '1 units: 1 passed before' ]]
}

@test "a changed comment in a header is seen, and a failure is not remembered" {
  run -0 tidy
  sed -i 's/NOLINT/none/' libcore/own.h
  for _ in 1 2; do
    run -1 tidy
    [[ $output == *own.h*modernize-use-nullptr*'1 failed' ]]
  done
}

@test "a changed flag is seen, and so is a finding in what a library's macro declares" {
  run -0 tidy
  run -1 tidy -DMORE
  [[ $output == *own.cpp:4:*modernize-use-nullptr* ]]
}

@test "a changed configuration is seen" {
  echo 'int* other() { return none(); }' >>libcore/own.cpp
  run -0 tidy
  sed -i 's/^  modernize-use-using,/&\n  modernize-use-trailing-return-type,/' .clang-tidy
  run -1 tidy
  [[ $output == *modernize-use-trailing-return-type* ]]
}
