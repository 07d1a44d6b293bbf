// Checks of one tensor argument that hold for every family.
#pragma once

#include <cinttypes>
#include <cstdint>

#include "dispatch.h"

namespace ks {

struct Argument {
  const char* name;
  const ks_tensor* tensor;
};

constexpr bool is_signed(ks_dtype dtype) { return (dtype & 0xff) == (KS_I8 & 0xff); }
constexpr int bits_of(ks_dtype dtype) { return dtype >> 8; }
constexpr int size_of(ks_dtype dtype) { return dtype >> 11; }

inline const char* dtype_name(ks_dtype dtype) {
  const char* name = label(dtype);
  return name != nullptr ? name : "an unknown dtype";
}

inline bool is_host_scalar(const ks_tensor& tensor) {
  return tensor.device_type == KS_DEVICE_CPU && tensor.ndim == 0;
}

inline char* first_element(const ks_tensor& tensor) {
  return reinterpret_cast<char*>(reinterpret_cast<std::uintptr_t>(tensor.data) +
                                 tensor.byte_offset);
}

// NumPy's rule: the axes line up from the last, and an extent of 1 or a missing axis repeats.
inline bool broadcasts_to(const ks_tensor& from, const ks_tensor& to) {
  bool fits = from.ndim <= to.ndim;
  for (int from_last = 1; fits && from_last <= from.ndim; ++from_last) {
    const std::int64_t extent = from.shape[from.ndim - from_last];
    fits = extent == 1 || extent == to.shape[to.ndim - from_last];
  }
  return fits;
}

[[gnu::cold]] inline void explain_shape(const ks_tensor& tensor) {
  explain("[");
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    explain("%s%" PRId64, axis > 0 ? ", " : "", tensor.shape[axis]);
  }
  explain("]");
}

// After this, the tensor's dtype, shape and strides can be read.
inline ks_status check_description(Argument argument, int max_rank) {
  const auto [name, tensor] = argument;
  if (tensor == nullptr) return fail(KS_INVALID_ARGUMENT, "`%s` is null", name);
  if (tensor->lanes != 1) {
    return fail(KS_INVALID_DTYPE, "`%s` has %d lanes; set `lanes` to 1", name, tensor->lanes);
  }
  if (tensor->ndim < 0 || tensor->ndim > max_rank) {
    return fail(KS_INVALID_SHAPE, "`%s` has %d dimensions; the limit is %d", name, tensor->ndim,
                max_rank);
  }
  if (tensor->ndim > 0 && tensor->shape == nullptr) {
    return fail(KS_INVALID_SHAPE, "`%s` has %d dimensions and a null shape", name, tensor->ndim);
  }
  for (int axis = 0; axis < tensor->ndim; ++axis) {
    if (tensor->shape[axis] < 0) {
      return fail(KS_INVALID_SHAPE, "`%s` has the negative extent %" PRId64, name,
                  tensor->shape[axis]);
    }
  }
  return KS_OK;
}

// Counts `*axis` from the first axis of `argument`, if it was negative. Messages call it `what`.
inline ks_status resolve_axis(const char* what, Argument argument, std::int32_t* axis) {
  const int rank = argument.tensor->ndim;
  if (rank == 0) {
    return fail(KS_INVALID_ARGUMENT, "%s is %d, but `%s` has no dimensions", what, *axis,
                argument.name);
  }
  if (*axis < -rank || *axis >= rank) {
    return fail(KS_INVALID_ARGUMENT, "%s is %d, but the axes of `%s` go from %d to %d", what, *axis,
                argument.name, -rank, rank - 1);
  }
  if (*axis < 0) *axis += rank;
  return KS_OK;
}

inline ks_status check_device(Argument argument, const Device& device) {
  const auto [name, tensor] = argument;
  switch (tensor->device_type) {
    case KS_DEVICE_CUDA_HOST:
    case KS_DEVICE_CUDA_MANAGED:
      return KS_OK;
    case KS_DEVICE_CUDA:
      if (device.error != cudaSuccess || tensor->device_id == device.ordinal) return KS_OK;
      return fail(KS_INVALID_DEVICE, "`%s` is on device %d, but the current device is %d", name,
                  tensor->device_id, device.ordinal);
    case KS_DEVICE_CPU:
      return fail(KS_INVALID_DEVICE, "`%s` is in host memory; copy it to the GPU", name);
    default:
      return fail(KS_INVALID_DEVICE, "`%s` has DLPack device type %d, which is not CUDA", name,
                  tensor->device_type);
  }
}

// For a tensor with elements: checks its address, and gives its strides in bytes, 0 along an
// extent of 1. Sums and products of those strides and extents cannot overflow afterwards.
inline ks_status byte_strides(Argument argument, std::int64_t* strides) {
  constexpr std::int64_t kMaxReach = std::int64_t{1} << 56;
  const auto [name, tensor] = argument;
  const int size = size_of(tensor->dtype);
  if (tensor->data == nullptr) return fail(KS_INVALID_ARGUMENT, "`%s` has null data", name);
  if ((reinterpret_cast<std::uintptr_t>(first_element(*tensor)) & (size - 1)) != 0) {
    return fail(KS_INVALID_ARGUMENT,
                "`%s` starts at %p, which is not aligned to its %d-byte elements", name,
                static_cast<void*>(first_element(*tensor)), size);
  }
  std::int64_t compact = 1;
  for (int axis = tensor->ndim - 1; axis >= 0; --axis) {
    const std::int64_t extent = tensor->shape[axis];
    const std::int64_t stride = tensor->strides != nullptr ? tensor->strides[axis] : compact;
    std::int64_t reach;
    if (__builtin_mul_overflow(extent > 1 ? stride : 0, size, &strides[axis]) ||
        __builtin_mul_overflow(strides[axis], extent, &reach) || reach > kMaxReach ||
        reach < -kMaxReach) {
      return fail(KS_INVALID_SHAPE,
                  "`%s` reaches over 2^56 bytes along axis %d; check its shape and strides", name,
                  axis);
    }
    if (tensor->strides == nullptr) compact *= extent;
  }
  return KS_OK;
}

}  // namespace ks
