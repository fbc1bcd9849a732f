# Sets WITH_BF16 to a prefix for commands under which the processor has bf16. Where it lacks those instructions, oneDNN
# is made to claim them, and convoy's AVX2 loops emulate them.
# shellcheck disable=SC2034  # the tests read WITH_BF16
need_bf16() {
  WITH_BF16=(env)
  grep -qw avx512_bf16 /proc/cpuinfo && return
  if ! grep -qw avx2 /proc/cpuinfo || grep -qw avx512f /proc/cpuinfo; then
    skip "emulating bf16 needs AVX2 without AVX-512"
  fi
  command -v cc || skip "there is no C compiler"
  cc -shared -fPIC ${CONDA_PREFIX:+-I"$CONDA_PREFIX/include"} -x c -o claims-bf16.so - <<'END'
#include <oneapi/dnnl/dnnl_types.h>
dnnl_cpu_isa_t dnnl_get_effective_cpu_isa(void) { return dnnl_cpu_isa_avx512_core_bf16; }
END
  WITH_BF16=(env "LD_PRELOAD=$PWD/claims-bf16.so")
}
