// Describes tensors to TMA.
#pragma once

#include "../../driver.h"
#include "rows.h"

namespace ks::mm {

// Builds a tensor map, one axis at a time. The first axis is contiguous, and counts in elements of
// `unit` bytes.
struct Mapped {
  char* data;
  int unit;
  bool rounds;  // TMA rounds each element to tf32 as it loads.
  int rank;
  int box_bytes = kSliceBytes;  // A box has this much of the first axis, or half of it.
  cuuint64_t extents[5];
  cuuint64_t strides[4];

  Mapped(char* data, int unit, bool rounds, std::int64_t row_bytes)
      : data(data), unit(unit), rounds(rounds), rank(1), extents{cuuint64_t(row_bytes / unit)} {}

  // Adds the next outer axis, whose `stride` is in bytes. TMA wants a valid stride even along an
  // extent of 1, so such an axis is given one.
  Mapped& then(std::int64_t extent, std::int64_t stride) {
    strides[rank - 1] = extent > 1 ? stride
                        : rank > 1 ? strides[rank - 2]
                                   : round_up(extents[0] * unit, kAlignment);
    extents[rank++] = extent;
    return *this;
  }

  // Calls the driver's encoder of this `name`. `box` holds its arguments between the strides and
  // the interleaving.
  template <class Encoder, class... Box>
  ks_status encode_by(const char* name, TensorMap& map, Box... box) const {
    static_assert(sizeof(TensorMap) == sizeof(CUtensorMap));
    const auto encoder = find_in_driver<Encoder>(name);
    if (encoder == nullptr)
      return cuda_failure("finding the driver's support for TMA", cudaErrorNotSupported);
    const CUtensorMapDataType type = rounds      ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                                     : unit == 8 ? CU_TENSOR_MAP_DATA_TYPE_UINT64
                                     : unit == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                     : unit == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                                 : CU_TENSOR_MAP_DATA_TYPE_UINT8;
    // The driver wants its own type's alignment, which has grown between versions.
    CUtensorMap encoded;
    const CUresult result =
        encoder(&encoded, type, rank, data, extents, strides, box..., CU_TENSOR_MAP_INTERLEAVE_NONE,
                box_bytes < kSliceBytes ? CU_TENSOR_MAP_SWIZZLE_64B : CU_TENSOR_MAP_SWIZZLE_128B,
                CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    if (result != CUDA_SUCCESS) {
      return fail(KS_CUDA_ERROR, "describing a tensor to TMA failed with driver error %d", result);
    }
    __builtin_memcpy(&map, &encoded, sizeof map);
    return KS_OK;
  }

  // Encodes a tiled map, whose box has `rows` of the second axis.
  ks_status encode(int rows, TensorMap& map) const {
    const cuuint32_t box[] = {cuuint32_t(box_bytes / unit), cuuint32_t(rows), 1, 1, 1},
                     steps[] = {1, 1, 1, 1, 1};
    return encode_by<decltype(&cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled", map, box, steps);
  }
};

// Encodes a map of `rows`, which must be loadable.
inline ks_status encode(const Rows& rows, int unit, bool rounds, int box_rows, TensorMap& map) {
  Mapped mapped(rows.data, unit, rounds, rows.row_bytes());
  return mapped.then(rows.count, rows.row_stride / 8)
      .then(rows.batches, rows.batch_stride / 8)
      .encode(box_rows, map);
}

// Encodes the maps by which tiles of `width` columns are stored, as boxes.cuh explains.
inline ks_status encode_result(const Rows& result, int width, Params& params) {
  constexpr int kBoxRows = 16;
  params.stores_by_map = result.is_storable();
  if (!params.stores_by_map) return KS_OK;
  const int unit = result.bits / 8;
  const auto encode_tiles = [&](std::int64_t columns, TensorMap& map) {
    return Mapped(result.data, unit, false, columns * unit)
        .then(result.count, result.row_stride / 8)
        .then(result.batches, result.batch_stride / 8)
        .then(result.length / columns, columns * unit)
        .encode(kBoxRows, map);
  };
  KS_TRY(encode_tiles(result.length, params.out_maps[0]));
  const bool clips = width * unit % kSliceBytes != 0 && width < result.length;
  params.encoded_maps |= (1 | clips << 1) << 4;
  return clips ? encode_tiles(width, params.out_maps[1]) : KS_OK;
}

}  // namespace ks::mm
