// The main loop for sm_80 and later. Each block computes one tile, and loads its slices through
// cp.async into a ring of stages in shared memory.
#pragma once

#include "../../early_start.cuh"
#include "added_pairs.cuh"
#include "terms.cuh"
#include "warp_product.cuh"

namespace ks::mm {

template <class Config>
constexpr int kAmpereThreads = Config::kN >= 128 ? 256 : 128;

// Says where one thread's 16 bytes of a slice lie in a row, and how many of them come before the
// row's end. The others become zeros.
template <bool MayBeTail>
struct Piece {
  int offset;
  int bytes;

  // compute-sanitizer counts all 16 bytes of a cp.async as read, however few it keeps. So an
  // operand's last piece, within which its memory may end, is copied byte by byte.
  KS_DEVICE void copy(const Operand& operand, char* to, const char* from, int kept) const {
    if (!MayBeTail || from != operand.tail) {
      copy_chunk(to, from, kept);
    } else {
      KS_NO_UNROLL
      for (int at = 0; at < 16; ++at) to[at] = at < kept ? from[at] : 0;
    }
  }
};

// Calls `load` with this thread's `Piece` of a slice. Looking for the operand's tail slows every
// copy, so only the slice that can hold the tail looks for it.
template <class Load>
KS_DEVICE void with_piece(int slice, int row_bytes, Load load) {
  const int rest = row_bytes - slice * kSliceBytes, start = threadIdx.x % 8 * 16;
  const int bytes = min(max(rest - start, 0), 16);
  const int offset = bytes > 0 ? slice * kSliceBytes + start : 0;
  if (rest < kSliceBytes && rest % 16 != 0) {
    load(Piece<true>{offset, bytes});
  } else {
    load(Piece<false>{offset, bytes});
  }
}

// Copies one slice of a tile's rows into a stage. A row beyond the matrix repeats the last row,
// which needs no branch and is harmless because its outputs are never stored.
template <int Rows, int Threads, bool MayBeTail>
KS_DEVICE void load_rows(const Operand& operand, const char* matrix, int first_row, int rows,
                         Piece<MayBeTail> piece, char* to) {
  char* const cell = chunk_at(to, threadIdx.x / 8, threadIdx.x % 8);
  KS_UNROLL
  for (int row = 0; row < Rows; row += Threads / 8) {
    const int own = min(first_row + row + int(threadIdx.x / 8), rows - 1);
    piece.copy(operand, cell + row * kSliceBytes, matrix + piece.offset + own * operand.pitch,
               piece.bytes);
  }
}

template <class Config, class Source>
struct Ampere {
  using Params = typename Source::Params;
  static constexpr int kThreads = kAmpereThreads<Config>;
  static constexpr int kWarps = kThreads / 32;
  static constexpr int kWarpsAcross = kThreads / 64;
  static constexpr int kWarpM = Config::kM / 2;
  static constexpr int kWarpN = Config::kN / kWarpsAcross;
  // A slice of f64 takes long enough for the next loads to start after it. Warps then work out
  // their addresses while others still multiply, and not all at once after the barrier.
  static constexpr bool kLoadsLate =
      std::is_same_v<typename Config::ElementA, double> && Config::kStages > 2;
  using Part = Fragment<kWarpM / 16, kWarpN / 8, 16>;

  template <class... Terms, class Sets>
  static KS_DEVICE void multiply(const char* a, const char* b, Sets& sets) {
    (warp_product<Terms, kWarpM / 16, kWarpN / 8>(a + Terms::kPlaneA * Config::kPlaneBytes,
                                                  b + Terms::kPlaneB * Config::kPlaneBytes, sets),
     ...);
  }

  static KS_DEVICE Tile locate(const Params& params, std::uint32_t index) {
    const TilePlace place = params.schedule.place(index);
    return Source::placed(params, Tile::locate(params, index, place.batch, place.row * Config::kM, place.column, Config::kN));
  }

  static KS_DEVICE Part fragment_of(const Tile& tile, int warp, int lane) {
    return Part::at(tile.batch, tile.row + warp / kWarpsAcross * kWarpM, tile.column + warp % kWarpsAcross * kWarpN,
                    fragment_lane<typename Config::ElementA>(lane));
  }

  static KS_DEVICE void run(const Params& params) {
    if constexpr (kAddsPairs<Config>) {
      if (params.parts.pairs != 0) return add_pairs<Config, Source, Ampere>(params);
    }
    const Epilogue& epilogue = params.epilogue;
    const Tile tile = locate(params, blockIdx.x);
    const int warp = threadIdx.x / 32;
    const int warp_row = warp / kWarpsAcross * kWarpM, warp_column = warp % kWarpsAcross * kWarpN;
    const auto stage_of = [](int slice) {
      return first_stage() + slice % Config::kStages * Config::kStageBytes;
    };

    const Source source(params, tile);
    await_previous_kernel();
    typename Config::Accumulator sets[Config::kSets][kWarpM / 16][kWarpN / 2] = {};
    KS_NO_UNROLL
    for (int ahead = 0; ahead < tile.slices + Config::kStages - 1; ++ahead) {
      const int slice = ahead - (Config::kStages - 1);
      if (slice >= 0) await_stage<Config::kStages - 2>();
      const auto load = [&] {
        if (ahead < tile.slices)
          source.load(params, tile, tile.first_slice + ahead, stage_of(ahead));
        end_stage();
      };
      if constexpr (!kLoadsLate) load();
      if (slice >= 0) {
        with_terms<Config>(Source::low_bytes(params), [&](auto... terms) {
          multiply<decltype(terms)...>(stage_of(slice) + warp_row * kSliceBytes,
                                       stage_of(slice) + (Config::kM + warp_column) * kSliceBytes,
                                       sets);
        });
      }
      if constexpr (kLoadsLate) load();
    }

    typename Config::Sum sums[kWarpM / 16][kWarpN / 2];
    typename Config::Value values[kWarpM / 16][kWarpN / 2];
    recombine<Config>(Source::low_bytes(params), sets, sums);
    if (!combine_parts<kWarps>(params.parts, tile, warp, sums)) return;
    const Part part = fragment_of(tile, warp, threadIdx.x % 32);
    finish<Config>(epilogue, part, sums, values);
    if (epilogue.stores_pairs) {
      store<Config, true>(epilogue, part, tile.end, values);
    } else {
      store<Config, false>(epilogue, part, tile.end, values);
    }
  }
};

}  // namespace ks::mm
