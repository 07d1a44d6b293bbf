// Multiplies e4m3 on Hopper so that each slice's sums are added to f32 totals, as cuBLASLt does.
// The tensor cores keep too few bits of a longer sum.
#pragma once

#include "terms.cuh"
#include "wgmma.cuh"

namespace ks::mm {

// A warpgroup has `Blocks` blocks of 64 rows, and `Cursor` is its place in the ring.
template <class Config, int Blocks, class Cursor>
struct PromotedSums {
  // `promote_run` takes this many slices at a time. The tensor cores pause between runs, but a
  // longer run makes more code.
  static constexpr int kRunSlices = 8;

  // Starts one slice's products for 64 rows, in sums that begin at zero. `row` and `column` count
  // within the tile.
  template <int Length>
  static KS_DEVICE void start_partial(const Cursor& at, int row, int column,
                                      float (&partial)[Length]) {
    using Product = Term<typename Config::ElementA, typename Config::ElementB>;
    const std::uint32_t a = at.describe(row), b = at.describe(Config::kM + column);
    const Steps steps(false, false, 0);
    fence_registers(partial);
    cute::warpgroup_arrive();
    KS_UNROLL
    for (int step = 0; step < kSliceBytes / 32; ++step) {
      wgmma<Product, 2 * Length>(steps.describe(a, 0, step), steps.describe(b, 0, step), partial,
                                 step > 0);
    }
    cute::warpgroup_commit_batch();
  }

  // Adds partial sums to the totals. The products that make them must have finished.
  template <int Length>
  static KS_DEVICE void add_partial(float (&partial)[Length], float* totals) {
    fence_registers(partial);
    KS_UNROLL
    for (int at = 0; at < Length; ++at) totals[at] += partial[at];
  }

  // Adds one set of partial sums while the tensor cores make the other. ptxas serialises every
  // product if one is still in flight at the end of a loop, so this loop is unrolled and waits for
  // its last product.
  template <int Length>
  static KS_DEVICE void promote_run(Cursor& cursor, int row, float (&totals)[Length]) {
    float partials[2][Length];
    Cursor ahead = cursor;
    KS_UNROLL
    for (int slice = 0; slice <= kRunSlices; ++slice) {
      if (slice < kRunSlices) {
        ahead.await_filled();
        start_partial(ahead, row, 0, partials[slice % 2]);
        ahead.advance();
        if (slice == 0) continue;
        cute::warpgroup_wait<1>();
      } else {
        cute::warpgroup_wait<0>();
      }
      cursor.release(cursor.stage);
      cursor.advance();
      add_partial(partials[(slice + 1) % 2], totals);
    }
  }

  // Adds a tile's slices to `totals`.
  template <class Totals>
  static KS_DEVICE void multiply(int slices, Cursor& cursor, int row, Totals& totals) {
    // The registers of a larger tile do not hold two sets of partial sums.
    if constexpr (Blocks == 1 && Config::kN <= 128) {
      KS_NO_UNROLL
      for (; slices >= kRunSlices; slices -= kRunSlices) promote_run(cursor, row, totals[0]);
    }
    // The widest tiles are multiplied in halves, so that even one set of partial sums fits.
    constexpr int kAcross = Config::kN > 192 ? 2 : 1, kWidth = Config::kN / kAcross;
    float partial[kWidth / 2];
    KS_NO_UNROLL
    for (; slices > 0; --slices, cursor.advance()) {
      cursor.await_filled();
      KS_UNROLL
      for (int piece = 0; piece < Blocks * kAcross; ++piece) {
        const int block = piece / kAcross, column = piece % kAcross * kWidth;
        start_partial(cursor, row + block * 64, column, partial);
        cute::warpgroup_wait<0>();
        add_partial(partial, totals[block] + column / 2);
      }
      cursor.release(cursor.stage);
    }
  }
};

}  // namespace ks::mm
