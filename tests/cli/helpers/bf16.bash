# Sets WITH_BF16 to a prefix for commands under which the processor has bf16. It may be emulated.
# shellcheck disable=SC2034  # the tests read WITH_BF16
need_bf16() {
  WITH_BF16=(env)
  grep -qw avx512_bf16 /proc/cpuinfo && return
  if ! grep -qw avx2 /proc/cpuinfo || grep -qw avx512f /proc/cpuinfo; then
    skip "emulating bf16 needs AVX2 without AVX-512"
  fi
  command -v cc || skip "there is no C compiler"
  cc -shared -fPIC ${CONDA_PREFIX:+-I"$CONDA_PREFIX/include"} -o claims-bf16.so "$REPO/tests/cli/helpers/claims_bf16.c"
  WITH_BF16=(env "LD_PRELOAD=$PWD/claims-bf16.so")
}
