// A fake driver. Its tensor map encoders refuse what cuda.h says that the real ones do.
#include <cuda.h>

#include "tensor_map.h"

namespace {

bool describe(FakeMap& map, CUtensorMapDataType type, cuuint32_t rank, void* data,
              const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* steps) {
  map = {static_cast<char*>(data)};
  map.rank = rank;
  map.strides[0] = type == CU_TENSOR_MAP_DATA_TYPE_UINT8 ? 1 : 4;
  bool is_valid = reinterpret_cast<std::uintptr_t>(data) % 16 == 0 && rank >= 3 && rank <= 5;
  for (cuuint32_t axis = 0; is_valid && axis < rank; ++axis) {
    is_valid = extents[axis] - 1 < UINT32_MAX && steps[axis] - 1 < 8;
    map.extents[axis] = extents[axis];
    map.steps[axis] = steps[axis];
    if (axis == 0) continue;
    is_valid &= strides[axis - 1] % 16 == 0 && strides[axis - 1] >> 40 == 0;
    map.strides[axis] = strides[axis - 1];
  }
  return is_valid;
}

CUresult encode_tiled(FakeMap* map, CUtensorMapDataType type, cuuint32_t rank, void* data,
                      const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                      const cuuint32_t* steps) {
  if (!describe(*map, type, rank, data, extents, strides, steps) || box[1] - 1 >= 256)
    return CUDA_ERROR_INVALID_VALUE;
  map->rows = box[1];
  map->row_bytes = box[0] * map->strides[0];
  return CUDA_SUCCESS;
}

CUresult encode_im2col(FakeMap* map, CUtensorMapDataType type, cuuint32_t rank, void* data,
                       const cuuint64_t* extents, const cuuint64_t* strides, const int* lower,
                       const int* upper, cuuint32_t channels, cuuint32_t pixels,
                       const cuuint32_t* steps) {
  if (!describe(*map, type, rank, data, extents, strides, steps) || pixels - 1 >= 1024)
    return CUDA_ERROR_INVALID_VALUE;
  map->rows = pixels;
  map->row_bytes = channels * map->strides[0];
  const int limit = rank == 3 ? 32768 : rank == 4 ? 128 : 16;
  for (cuuint32_t axis = 0; axis + 2 < rank; ++axis) {
    map->lower[axis] = lower[axis];
    map->upper[axis] = upper[axis];
    for (const int corner : {lower[axis], upper[axis]}) {
      if (corner < -limit || corner >= limit) return CUDA_ERROR_INVALID_VALUE;
    }
    if (std::int64_t(extents[axis + 1]) + upper[axis] <= lower[axis])
      return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

// Each device has a context of its own.
CUresult get_context_id(CUcontext, unsigned long long* id) {
  int device;
  cudaGetDevice(&device);
  *id = device;
  return CUDA_SUCCESS;
}

}  // namespace

// The encoders ignore their last arguments.
extern "C" cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                                        unsigned long long,
                                                        cudaDriverEntryPointQueryResult*) {
  *function = std::strcmp(name, "cuCtxGetId") == 0 ? reinterpret_cast<void*>(get_context_id)
              : std::strcmp(name, "cuTensorMapEncodeTiled") == 0
                  ? reinterpret_cast<void*>(encode_tiled)
                  : reinterpret_cast<void*>(encode_im2col);
  return cudaSuccess;
}
