// Stores a Hopper warp's outputs through shared memory. They go in boxes, which is TMA's word for
// the block that one copy moves, of 16 rows of 128 bytes.
#pragma once

#include <cute/arch/cluster_sm90.hpp>
#include <cute/arch/copy_sm90_tma.hpp>

#include "epilogue.cuh"

namespace ks::mm {

constexpr int kBoxBytes = 16 * kSliceBytes;

template <class Config, class Part>
struct Boxes {
  using Out = typename Config::Output;
  static constexpr int kColumns = kSliceBytes / sizeof(Out);
  static constexpr int kAcross = Config::kN / kColumns;
  static constexpr bool kFits = Config::kN % kColumns == 0;

  // Writes the warp's box number `index` to shared memory, in the 128-byte swizzle that TMA reads.
  template <class Values>
  static KS_DEVICE void fill(char* box, Values& values, int index) {
    const int lane = threadIdx.x % 32;
    KS_UNROLL
    for (int at = 0; at < kColumns; at += 8) {
      const int offset = (at + lane % 4 * 2) * sizeof(Out) ^ lane / 4 * 16;
      KS_UNROLL
      for (int half = 0; half < 2; ++half) {
        const int row = index / kAcross * 2 + half, column = (index % kAcross * kColumns + at) / 4;
        *reinterpret_cast<Pair<Out>*>(box + (lane / 4 + 8 * half) * kSliceBytes + offset) =
            narrow<Out>(Part::cell(values, row, column), Part::cell(values, row, column + 1));
      }
    }
  }

  // Stores through TMA, which clips a box at the output's edges, and goes on writing while the next
  // tile is multiplied. The same lane is elected each time, so that lane can wait for its own
  // earlier store before it reuses a box.
  template <class Values>
  static KS_DEVICE void by_map(const TensorMap& map, char (&boxes)[2][kBoxBytes], int& turn,
                               const Part& part, Values& values) {
    KS_UNROLL
    for (int index = 0; index < Part::kBlocks * kAcross; ++index) {
      char* const box = boxes[turn ^= 1];
      if (cute::elect_one_sync()) cute::tma_store_wait<1>();
      __syncwarp();
      fill(box, values, index);
      cute::tma_store_fence();
      __syncwarp();
      if (cute::elect_one_sync()) {
        cute::SM90_TMA_STORE_3D::copy(&map, box, part.first_column + index % kAcross * kColumns,
                                      part.row(index / kAcross * 2), part.batch);
        cute::tma_store_arrive();
      }
    }
  }

  // Stores with ordinary instructions, for an output that TMA cannot write. Going through shared
  // memory lets these loops stay rolled, which takes far less code than a store for each register.
  template <class Values>
  static KS_DEVICE void by_lanes(const Epilogue& epilogue, char* box, const Part& part,
                                 Values& values) {
    const int lane = threadIdx.x % 32;
    const Matrix& out = epilogue.out;
    const bool goes_across = out.column_stride == sizeof(Out);
    KS_NO_UNROLL
    for (int index = 0; index < Part::kBlocks * kAcross; ++index) {
      __syncwarp();
      // Registers cannot be indexed at run time, so each box has a branch of its own.
      KS_UNROLL
      for (int each = 0; each < Part::kBlocks * kAcross; ++each) {
        if (each == index) fill(box, values, each);
      }
      __syncwarp();
      const int top = part.row(index / kAcross * 2) - lane / 4;
      const int left = part.first_column + index % kAcross * kColumns - lane % 4 * 2;
      KS_NO_UNROLL
      for (unsigned at = lane; at < 16 * kColumns; at += 32) {
        const int down = goes_across ? at / kColumns : at % 16,
                  across = goes_across ? at % kColumns : at / 16;
        const int row = top + down, column = left + across;
        if (row >= epilogue.m || column >= epilogue.n) continue;
        *reinterpret_cast<Out*>(out.data + part.batch * out.batch_stride + row * out.row_stride +
                                column * out.column_stride) =
            *reinterpret_cast<const Out*>(box + down * kSliceBytes +
                                          (across * int{sizeof(Out)} ^ down % 8 * 16));
      }
    }
  }
};

}  // namespace ks::mm
