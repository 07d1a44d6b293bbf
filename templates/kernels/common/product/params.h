// What the host tells a GEMM kernel.
//
// A block computes a tile of the output. It walks K in slices of 128 bytes, whatever the dtype, so
// one main loop serves everything from f64 down to single bits. A stage is the shared memory that
// holds one slice of the tile's A and B.
#pragma once

#include <cstdint>

#include "../../divisor.h"

namespace ks::mm {

constexpr int kSliceBytes = 128;
// TMA and cp.async need each row of an operand to start at a multiple of this many bytes.
constexpr int kAlignment = 16;

// A matrix that the epilogue reads or writes. A stride is in bytes, and is 0 along a broadcast
// axis.
struct Matrix {
  char* data;  // This is null if the call has no such matrix.
  std::int64_t batch_stride;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

// Alpha or beta, which has a value for each row or for each column, or else is the constant.
struct Factor {
  Matrix vector;
  alignas(8) char constant[8];
};

struct Epilogue {
  std::int32_t m;
  std::int32_t n;
  Matrix out;
  Matrix c;
  Matrix bias;
  Factor alpha;  // For an i16 output, the constant is the bits to shift right by.
  Factor beta;
  // XOR needs the number of set bits in each row of A and in each column of B.
  Matrix row_counts;
  Matrix column_counts;
  std::int32_t scales;        // This is set unless alpha is 1.
  std::int32_t stores_pairs;  // Two neighbours in a row of `out` can be stored as one.
};

struct TilePlace {
  std::int32_t batch;
  std::int32_t row;
  std::int32_t column;
};

// The order in which blocks take tiles. The output is cut into horizontal bands, and tiles go down
// a band before they go across, so that those which run at the same time share their operands in
// L2.
struct Schedule {
  std::uint32_t tiles;
  Divisor per_batch;
  Divisor per_band;
  Divisor band_height;
  Divisor last_band_height;
  std::uint32_t last_band;

  KS_INLINE TilePlace place(std::uint32_t tile) const {
    std::uint32_t band = per_batch.split(tile);
    std::uint32_t column = per_band.split(band);
    const std::uint32_t row = (band == last_band ? last_band_height : band_height).split(column);
    return {static_cast<std::int32_t>(tile),
            static_cast<std::int32_t>(band * band_height.value + row),
            static_cast<std::int32_t>(column)};
  }
};

// An input as cp.async loads it. Its rows are A's rows or B's columns, unless the kernel takes it
// transposed.
struct Operand {
  const char* data;
  std::int64_t batch_stride;
  std::int64_t pitch;
  const char* tail;  // `tail_of`, in rows.h, explains this.
};

// This holds a CUtensorMap, so that device code need not include cuda.h.
struct alignas(64) TensorMap {
  std::uint64_t opaque[16];
};

struct Params {
  TensorMap a_map;
  TensorMap b_map;
  TensorMap out_map;
  Operand a;
  Operand b;
  std::int32_t k_bytes;
  std::int32_t slices;
  std::int32_t loaded_bytes;  // TMA loads this many bytes into each stage.
  std::int32_t stores_by_map;
  Schedule schedule;
  Epilogue epilogue;
};

}  // namespace ks::mm
