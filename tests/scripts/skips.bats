#!/usr/bin/env bats
# scripts/checks/skips.py, on the real output of Bats, GoogleTest and unittest.
# shellcheck disable=SC2154  # `run` sets output

bats_require_minimum_version 1.8.0

setup() {
  cd "$BATS_TEST_TMPDIR" || return
  printf '%s\n' '[[skip]]' 'message = "no GPU"' 'reason = "The machine has none."' >list.toml
}

python() {
  "${CONVOY_PYTHON:-/usr/bin/python3}" -B "$@"
}

skips() {
  python "$BATS_TEST_DIRNAME/../../scripts/checks/skips.py" "$@"
}

# judges_both: the file `log` has a test skipped with "no GPU", one named lazy with "no GPU, or time", and no other skip.
judges_both() {
  run -1 skips list.toml log
  [[ $output == *'lazy'*' was skipped with "no GPU, or time"'* && $(grep -c 'was skipped' <<<"$output") -eq 1 ]]
  sed -i 's/no GPU/no GPU.*/' list.toml
  run -0 skips list.toml log
  [[ $output == $'   1 skipped: no GPU\n   1 skipped: no GPU, or time' ]]
}

# bats_log NAME BODY...: in a shell that knows nothing of this run of Bats.
bats_log() {
  printf '@%s "%s" {\n%s\n}\n' test passes true "$@" >inner.bats
  env -i PATH="${PATH#"$BATS_LIBEXEC":}" bats --tap --timing inner.bats >log
}

# gtest_log CODE
gtest_log() {
  printf '%s\n' '#include <gtest/gtest.h>' 'TEST(Suite, Passes) {}' "$1" >inner.cpp
  c++ inner.cpp -lgtest_main -lgtest -pthread -o inner
  ./inner >log
}

@test "a skip of Bats must be on the list" {
  bats_log test gpu 'skip "no GPU"' test lazy 'skip "no GPU, or time"'
  judges_both
}

@test "a skip of GoogleTest must be on the list" {
  gtest_log 'TEST(Suite, Gpu) { GTEST_SKIP() << "no GPU"; }
    struct Cases : testing::TestWithParam<int> { void SetUp() override { GTEST_SKIP() << "no GPU, or time"; } };
    TEST_P(Cases, lazy) {}
    INSTANTIATE_TEST_SUITE_P(All, Cases, testing::Values(1));'
  judges_both
}

@test "a skip of unittest must be on the list" {
  cat >test_inner.py <<'END'
import unittest
class Cases(unittest.TestCase):
    def test_gpu(self): self.skipTest("no GPU")
    @unittest.skip("no GPU, or time")
    def test_lazy(self): pass
END
  python -m unittest --verbose test_inner 2>log
  judges_both
}

@test "a skip without a message fails, and so does a disabled test" {
  bats_log test mute skip
  run -1 skips list.toml log
  [[ $output == *'mute'*' was skipped with ""'* ]]
  gtest_log 'TEST(Suite, Mute) { GTEST_SKIP(); } TEST(Suite, DISABLED_Old) {}'
  run -1 skips list.toml log
  [[ $output == *'Suite.Mute was skipped with ""'*'"DISABLED TEST"'* ]]
}

@test "a log that is missing or holds no result fails, and so does an entry without a reason" {
  run -1 skips list.toml absent
  echo 'Segmentation fault' >log
  run -1 skips list.toml log
  [[ $output == "log holds no test's result" ]]
  bats_log
  run -0 skips list.toml log
  sed -i /reason/d list.toml
  run -1 skips list.toml log
  [[ $output == *'needs a message and a reason' ]]
}
