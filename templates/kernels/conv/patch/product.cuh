// The main loop of both patch kernels, in which a warp gathers its left operand from the patch.
#pragma once

#include "places.cuh"
#include "warp.cuh"

namespace ks::cv::patch {

using Sums = float[kWarpBlocks][4 * kWarpOctets];

// One warp's share of its block's product.
template <class Element, bool IsGradient>
struct Warp {
  int first_block, blocks;
  int first_octet, octets;  // These count within the block.
  int split;
  int rows[kWarpBlocks];    // This lane loads these offsets in the patch, besides the step's.
  int chunks[kWarpOctets];  // Each octet's first chunk lies at this offset in a cell.

  KS_DEVICE Warp(const Params& params, const Column& column) {
    // The shuffle shows the compiler that the index is the same in the whole warp.
    std::uint32_t index = from_lane(threadIdx.x / 32, 0);
    first_octet = params.column_warps.split(index) * kWarpOctets;
    octets = min(column.octets - first_octet, kWarpOctets);
    split = IsGradient ? params.splits.split(index) : 0;
    first_block = index * params.warp_blocks;
    blocks = octets > 0 ? min(params.row_blocks - first_block, params.warp_blocks) : 0;
    KS_UNROLL
    for (int octet = 0; octet < kWarpOctets; ++octet) {
      chunks[octet] = (first_chunk_of(params, column.first_octet + first_octet + octet) -
                       first_chunk_of(params, column.first_octet)) *
                      kChunkBytes;
    }
    KS_UNROLL
    for (int block = 0; block < kWarpBlocks; ++block) {
      const int own = first_block + block;
      rows[block] = IsGradient ? term_in_patch(params, own * 2 + threadIdx.x / 8 % 2)
                               : Cell::of(params.y, own * 16 + threadIdx.x % 16).in_patch(params);
    }
  }

  // The arguments are offsets in shared memory. A row beyond that reads the chunk of zeros.
  template <int Blocks>
  KS_DEVICE void multiply_blocks(const Params& params, int patch, int table, int second,
                                 Sums& sums) const {
    const char* const shared = mm::first_stage();
    const int lane = threadIdx.x % 32;
    const bool transposes = IsGradient || params.weight_rows == kOfFilters;
    const int* along = reinterpret_cast<const int*>(shared + table) + (IsGradient ? lane % 8 : 0) +
                       (2 * split + lane / 16) * (IsGradient ? 8 : 1);
    // The right operand has its rows along the steps if it is transposed, and otherwise its chunks.
    const int half = transposes ? 8 * params.second_pitch : kChunkBytes;
    const int across = transposes ? kChunkBytes : 8 * params.second_pitch;
    int own = second + lane % 8 * params.second_pitch + (2 * split + lane / 8 % 2) * half +
              first_octet * across;
    // Octets are loaded in pairs. In place of one that does not exist, the last is loaded again,
    // since what follows it may be arriving for another stage.
    const int to_pair[] = {min(lane / 16, octets - 1) * across,
                           min(2 + lane / 16, octets - 1) * across};
    const int splits = IsGradient ? params.splits.value : 1;
    KS_NO_UNROLL
    for (int step = split; step < params.steps; step += splits) {
      const int offset = patch + *along;
      std::uint32_t left[Blocks][4], right[4];
      KS_UNROLL
      for (int octet = 0; octet < kWarpOctets; ++octet) {
        if (octet > 0 && octet >= octets) break;
        if (octet % 2 == 0) {
          const char* const row = shared + min(own + to_pair[octet / 2], params.zeros);
          transposes ? load_matrices<true>(row, right) : load_matrices<false>(row, right);
        }
        if (octet == 0 || chunks[octet] != chunks[max(octet - 1, 0)]) {
          KS_UNROLL
          for (int block = 0; block < Blocks; ++block) {
            const int row = min(offset + chunks[octet] + rows[block], params.zeros);
            load_matrices<IsGradient>(shared + row, left[block]);
          }
        }
        KS_UNROLL
        for (int block = 0; block < Blocks; ++block)
          multiply_matrices<Element>(left[block], right + octet % 2 * 2, sums[block] + 4 * octet);
      }
      along += splits * (IsGradient ? 16 : 2);
      own += splits * 2 * half;
    }
  }

  KS_DEVICE void multiply(const Params& params, int patch, int table, int second,
                          Sums& sums) const {
    if (blocks == 4) multiply_blocks<4>(params, patch, table, second, sums);
    if (blocks == 3) multiply_blocks<3>(params, patch, table, second, sums);
    if (blocks == 2) multiply_blocks<2>(params, patch, table, second, sums);
    if (blocks == 1) multiply_blocks<1>(params, patch, table, second, sums);
  }
};

}  // namespace ks::cv::patch
