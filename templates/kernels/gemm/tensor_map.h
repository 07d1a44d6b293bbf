// Describes matrices to TMA. The driver's encoder is found at run time, so that a library loads
// where there is no driver.
#pragma once

#include <cuda.h>

#include "rows.h"

namespace ks::mm {

using Encoder = decltype(&cuTensorMapEncodeTiled);

inline ks_status find_encoder(Encoder* encoder) {
  static void* known;
  void* found = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (found == nullptr) {
    constexpr char kName[] = "cuTensorMapEncodeTiled";
#if CUDART_VERSION >= 12050
    const cudaError_t error =
        cudaGetDriverEntryPointByVersion(kName, &found, 12000, cudaEnableDefault);
#else
    const cudaError_t error = cudaGetDriverEntryPoint(kName, &found, cudaEnableDefault);
#endif
    if (error != cudaSuccess || found == nullptr) {
      return cuda_failure("finding the driver's support for TMA",
                          error != cudaSuccess ? error : cudaErrorNotSupported);
    }
    __atomic_store_n(&known, found, __ATOMIC_RELAXED);
  }
  *encoder = reinterpret_cast<Encoder>(found);
  return KS_OK;
}

// `rows` is loadable. The map counts in elements of `unit` bytes, and a box is 128 bytes wide.
inline ks_status encode(const Rows& rows, int unit, bool rounds, int box_rows, TensorMap& map) {
  static_assert(sizeof(TensorMap) == sizeof(CUtensorMap));
  Encoder encoder = nullptr;
  KS_TRY(find_encoder(&encoder));
  const Operand operand = rows.operand();
  const cuuint64_t extents[] = {cuuint64_t(rows.row_bytes() / unit), cuuint64_t(rows.count),
                                cuuint64_t(rows.batches)};
  const cuuint64_t strides[] = {
      cuuint64_t(operand.pitch),
      cuuint64_t(rows.batches > 1 ? operand.batch_stride : operand.pitch)};
  const cuuint32_t box[] = {cuuint32_t(kSliceBytes / unit), cuuint32_t(box_rows), 1},
                   steps[] = {1, 1, 1};
  const CUtensorMapDataType type = rounds      ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                                   : unit == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                   : unit == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                               : CU_TENSOR_MAP_DATA_TYPE_UINT8;
  // The driver wants its own type's alignment, which has grown between versions.
  CUtensorMap encoded;
  const CUresult result =
      encoder(&encoded, type, 3, rows.data, extents, strides, box, steps,
              CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
              CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result != CUDA_SUCCESS) {
    return fail(KS_CUDA_ERROR, "describing a matrix to TMA failed with driver error %d", result);
  }
  __builtin_memcpy(&map, &encoded, sizeof map);
  return KS_OK;
}

}  // namespace ks::mm
