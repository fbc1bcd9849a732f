#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>

#include "base/anywhere.h"
#include "device/device.h"

// Activations are stored as float, __nv_bfloat16 or __half. Arithmetic is in float.

namespace convoy::cuda {

template <typename Value>
CONVOY_ANYWHERE float widen(Value value) {
  return static_cast<float>(value);
}

/// Converts a float to the storage type, rounding to the nearest.
template <typename Value>
CONVOY_ANYWHERE Value stored_as(float value) {
  return static_cast<Value>(value);
}

/// stored_as() for two neighbouring values, which a GPU rounds with one instruction.
CONVOY_ANYWHERE inline float2 stored_pair(float /*type*/, float2 values) { return values; }
CONVOY_ANYWHERE inline __half2 stored_pair(__half /*type*/, float2 values) { return __float22half2_rn(values); }
CONVOY_ANYWHERE inline __nv_bfloat162 stored_pair(__nv_bfloat16 /*type*/, float2 values) {
  return __float22bfloat162_rn(values);
}

/// A product that is rounded before it is added to anything, so that it cancels exactly with its own mean.
CONVOY_ANYWHERE inline float unfused_product(float one, float other) { return fmaf(one, other, 0); }

/// Returns `visit(Value())` for the precision's type. nvcc allows no kernel body inside a generic lambda, so `visit`
/// should call a function template.
template <typename Visit>
auto with_value_type(Precision precision, Visit visit) {
  if (precision == Precision::Bf16) return visit(__nv_bfloat16());
  if (precision == Precision::F16) return visit(__half());
  return visit(0.0F);
}

}  // namespace convoy::cuda
