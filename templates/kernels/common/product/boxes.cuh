// Stores a Hopper warp's outputs through shared memory. They go in boxes, which is TMA's word for
// the block that one copy moves, of 16 rows of 128 bytes.
#pragma once

#include <cute/arch/cluster_sm90.hpp>
#include <cute/arch/copy_sm90_tma.hpp>

#include "epilogue.cuh"
#include "tile.cuh"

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
  //
  // A tile whose last box would reach into the next tile takes the second map. That
  // has an axis for the tiles, and ends each row with its tile.
  template <class Values>
  static KS_DEVICE void by_map(const Params& params, const Tile& tile, char (&boxes)[2][kBoxBytes],
                               int& turn, const Part& part, Values& values) {
    const bool is_clipped = Config::kNarrowest < Config::kN && params.width % kColumns != 0 &&
                            tile.end < params.epilogue.n;
    const int left = is_clipped ? 0 : tile.column, outer = is_clipped ? tile.across : 0;
    KS_UNROLL
    for (int index = 0; index < Part::kBlocks * kAcross; ++index) {
      if (tile.column + index % kAcross * kColumns >= tile.end) continue;
      char* const box = boxes[turn ^= 1];
      if (cute::elect_one_sync()) cute::tma_store_wait<1>();
      __syncwarp();
      fill(box, values, index);
      cute::tma_store_fence();
      __syncwarp();
      if (cute::elect_one_sync()) {
        cute::SM90_TMA_STORE_4D::copy(&params.out_maps[is_clipped], box,
                                      left + index % kAcross * kColumns,
                                      part.row(index / kAcross * 2), part.batch, outer);
        cute::tma_store_arrive();
      }
    }
  }

  // Stores a box whose rows are unevenly spaced, but contiguous and aligned.
  template <class Source>
  static KS_DEVICE void scatter(const typename Source::Params& params, const char* box, int batch,
                                int top, int left, int rows, int columns) {
    const int lane = threadIdx.x % 32, offset = lane % 8 * 16;
    const auto own =
        reinterpret_cast<std::uintptr_t>(Source::output_line(params, batch, top + lane % 16));
    KS_UNROLL
    for (int first = 0; first < 16; first += 4) {
      const int down = first + lane / 8;
      char* const line = reinterpret_cast<char*>(__shfl_sync(~0u, own, down));
      if (down >= rows || offset >= columns * int{sizeof(Out)}) continue;
      *reinterpret_cast<uint4*>(line + left * sizeof(Out) + offset) =
          *reinterpret_cast<const uint4*>(box + down * kSliceBytes + (offset ^ (down & 7) * 16));
    }
  }

  // Stores with ordinary instructions, for an output that TMA cannot write. Going through shared
  // memory lets these loops stay rolled, which takes far less code than a store for each register.
  template <class Source, class Values>
  static KS_DEVICE void by_lanes(const typename Source::Params& params, int end, char* box,
                                 const Part& part, Values& values) {
    const Epilogue& epilogue = params.epilogue;
    const int lane = threadIdx.x % 32;
    const Matrix& out = epilogue.out;
    const bool goes_across = out.column_stride == sizeof(Out);
    KS_NO_UNROLL
    for (int index = 0; index < Part::kBlocks * kAcross; ++index) {
      const int top = part.row(index / kAcross * 2) - lane / 4;
      const int left = part.first_column + index % kAcross * kColumns - lane % 4 * 2;
      const int rows = min(epilogue.m - top, 16), columns = min(end - left, kColumns);
      if (columns <= 0) continue;
      __syncwarp();
      // Registers cannot be indexed at run time, so each box has a branch of its own.
      KS_UNROLL
      for (int each = 0; each < Part::kBlocks * kAcross; ++each) {
        if (each == index) fill(box, values, each);
      }
      __syncwarp();
      if constexpr (Source::kMayScatter) {
        if (params.scatter.is_on) {
          scatter<Source>(params, box, part.batch, top, left, rows, columns);
          continue;
        }
      }
      // Neighbouring lanes go along the output's contiguous axis.
      const int first_row = goes_across ? 0 : lane % 16,
                last_row = goes_across ? rows : min(first_row + 1, rows);
      char* const corner =
          out.data + part.batch * out.batch_stride + (top + first_row) * out.row_stride;
      KS_NO_UNROLL
      for (int across = goes_across ? lane : lane / 16; across < columns;
           across += goes_across ? 32 : 2) {
        char* to = corner + (left + across) * out.column_stride;
        KS_UNROLL_BY(4)
        for (int down = first_row; down < last_row; ++down, to += out.row_stride) {
          *reinterpret_cast<Out*>(to) = *reinterpret_cast<const Out*>(
              box + down * kSliceBytes + (across * int{sizeof(Out)} ^ (down & 7) * 16));
        }
      }
    }
  }
};

}  // namespace ks::mm
