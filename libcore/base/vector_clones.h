#pragma once

// Marks a function whose plain loops the compiler vectorises. The function, with all that it calls, is built for each
// instruction set, and one clone is chosen at run time. No clone uses FMA, so all give the same bits.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define CONVOY_VECTOR_CLONES __attribute__((target_clones("avx2", "default"), flatten))
#else
#define CONVOY_VECTOR_CLONES
#endif
