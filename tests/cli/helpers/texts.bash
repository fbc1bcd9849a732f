# shellcheck shell=bash
# For the tests of text.

# texts COMMAND ARGUMENT...: see texts.py.
texts() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/texts.py" "$@"
}

setup() {
  mkdir "$BATS_TEST_TMPDIR/work"
  cd "$BATS_TEST_TMPDIR/work" || return
  texts write
}
