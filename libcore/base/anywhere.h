#pragma once

/// Marks a function that is written once, and compiled for both the host and a GPU.
#ifdef __CUDACC__
#define CONVOY_ANYWHERE __host__ __device__
#else
#define CONVOY_ANYWHERE
#endif
