// Preloaded where AVX2 is the best instruction set, this makes convoy accept bf16, which its AVX2 loops emulate.

#include <oneapi/dnnl/dnnl_types.h>

dnnl_cpu_isa_t dnnl_get_effective_cpu_isa(void) { return dnnl_cpu_isa_avx512_core_bf16; }
