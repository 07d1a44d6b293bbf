// What the host tells a GEMM kernel.
//
// A block computes a tile of the output. It walks K in slices of 128 bytes, whatever the dtype, so
// one main loop serves everything from f64 down to single bits. A stage is the shared memory that
// holds one slice of the tile's A and B.
#pragma once

#include <cstdint>

#include "../../divisor.h"

namespace ks::mm {

// cluster_sums.cuh needs st.async, which came with nvcc 12.1.
#if defined(__CUDACC_VER_MAJOR__) && __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0
constexpr bool kClustersCanAddSums = false;
#else
constexpr bool kClustersCanAddSums = true;
#endif

constexpr int kSliceBytes = 128;
// TMA and cp.async need each row of an operand to start at a multiple of this many bytes.
constexpr int kAlignment = 16;
// TMA loads an operand that is contiguous across K in boxes of this many of the tile's rows.
constexpr int kTransposedRows = 64;
// Narrower stages are smaller, so a kernel has barriers for at least this many.
constexpr int kRingStages = 16;

// Says along which axis an operand is contiguous.
enum Major : std::uint8_t { kAlongK = 1, kAcrossK = 2, kEither = 3 };

// A launch of a Hopper kernel may use fewer columns of its tile, in steps of this many. A kernel
// has a main loop for each width and layout, so a rarer layout that shares a kernel has half the
// widths.
KS_INLINE constexpr int width_step(bool is_further_layout = false) {
  return is_further_layout ? 32 : 16;
}

// `transposed` is as in `Params`.
KS_INLINE constexpr int width_step(Major a, Major b, int transposed) {
  return width_step((a == kEither && transposed & 1) || (b == kEither && transposed & 2));
}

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
  const char* tail;   // `tail_of`, in rows.h, explains this.
  std::int64_t step;  // A row's elements lie this far apart, which only a gathering kernel allows.
};

// This holds a CUtensorMap, so that device code need not include cuda.h.
struct alignas(64) TensorMap {
  std::uint64_t opaque[16];
};

// A long sum can be divided along K among blocks. The blocks of a cluster, which differ in
// blockIdx.y, add their sums in shared memory. What a cluster, or a lone block, then has is a part.
// Parts pass between launches through the workspace.
struct Parts {
  char* sums;
  std::int64_t bytes;   // One part of the whole output takes this many bytes.
  std::int32_t loads;   // This launch adds this many stored parts to its sums.
  std::int32_t stores;  // This launch stores parts instead of outputs.
  std::uint32_t pairs;  // If a thread adds the parts of each pair of outputs, there are this many.
  std::int32_t first_slice;
  std::int32_t slices;  // One block sums this many slices.
  Divisor groups;       // Each part takes this many of the schedule's batches.
};

struct Params {
  // TMA is slow to fill rows with zeros. So the second map of a GEMM's operand loads only the rows
  // that the last tile has.
  TensorMap a_maps[2];
  TensorMap b_maps[2];
  // The second map clips each box at the end of its tile; see boxes.cuh.
  TensorMap out_maps[2];
  Operand a;
  Operand b;
  std::int32_t k_bytes;
  std::int32_t slices;
  std::int32_t stores_by_map;
  // The rest of this group describes a launch of a Hopper kernel; `Spread` in grid.h explains it.
  std::int32_t width;
  std::int32_t pairs;
  std::int32_t stages;
  std::int32_t stage_bytes;
  // This is 1 if all tiles have the same B, and each stage always the same slice of it. B is then
  // loaded only in the first lap. Every block would otherwise wait for the same few lines of L2.
  std::int32_t keeps_b;
  std::int32_t transposed;    // Bit 0 is set if A is loaded across K, and bit 1 if B is.
  std::int32_t encoded_maps;  // This has a bit for each of the six maps that is in use.
  Parts parts;
  Schedule schedule;
  Epilogue epilogue;
};

}  // namespace ks::mm
