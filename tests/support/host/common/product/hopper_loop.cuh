// Stands in for the Hopper main loop, which cannot run on a CPU. A source's TMA loads are emulated,
// and one warpgroup does the work of all the blocks that share a tile's K.
#pragma once

#include <tensor_map.h>

#include "../../early_start.cuh"
#include "added_pairs.cuh"
#include "stages.cuh"
#include "terms.cuh"

namespace cute {

namespace TMA {
enum class CacheHintSm90 { EVICT_NORMAL };
}

// While the other block of a pair loads, only what it multicasts arrives.
inline __thread bool partner_loads;
inline __thread int arrived_bytes;

// An mbarrier, whose phase ends once all have arrived and all the expected bytes are there.
struct CountingBarrier {
  std::int32_t bytes;
  std::uint8_t count, missing, phase;

  void init(int arrivals) { *this = {0, std::uint8_t(arrivals), std::uint8_t(arrivals), 0}; }
  void arrive() { arrive_and_expect_tx(0); }

  void arrive_and_expect_tx(int expected) {
    if (missing-- == 0 || expected >= 1 << 20) __builtin_trap();
    receive(-expected);
  }

  void receive(int received) {
    if ((bytes -= received) < 0) __builtin_trap();
    if (missing == 0 && bytes == 0) missing = count, phase ^= 1;
  }

  void wait(int parity) const {
    wait_until([&] { return phase != parity; });
  }
};

// The stand-in for the main loop below has no barriers.
inline void note_arrival(void* barrier, int bytes) {
  arrived_bytes += bytes;
  if (barrier != nullptr) static_cast<CountingBarrier*>(barrier)->receive(bytes), arrived_bytes = 0;
}

template <bool Multicasts>
struct Box {
  template <class... Coordinates>
  static void load(const void* map, void* barrier, char* to, Coordinates... coordinates) {
    int at[] = {coordinates...};
    if (Multicasts || !partner_loads)
      note_arrival(barrier, static_cast<const FakeMap*>(map)->load_box(at, to));
  }
};

struct SM90_TMA_LOAD_5D {
  template <class... Coordinates>
  static void copy(const void* map, void* barrier, std::uint64_t, char* to,
                   Coordinates... coordinates) {
    Box<false>::load(map, barrier, to, coordinates...);
  }
};

struct SM90_TMA_LOAD_MULTICAST_5D {
  template <class... Coordinates>
  static void copy(const void* map, void* barrier, int, std::uint64_t, char* to,
                   Coordinates... coordinates) {
    Box<true>::load(map, barrier, to, coordinates...);
  }
};

template <int Spatial>
struct Column {
  template <class... Coordinates>
  static void copy(const void* map, void* barrier, char* to, Coordinates... coordinates) {
    int at[] = {coordinates...};
    if (!partner_loads)
      note_arrival(barrier, static_cast<const FakeMap*>(map)->load_column(Spatial, at,
                                                                          at + Spatial + 2, to));
  }
};

using SM90_TMA_LOAD_3D = SM90_TMA_LOAD_5D;
using SM90_TMA_LOAD_MULTICAST_3D = SM90_TMA_LOAD_MULTICAST_5D;
using SM90_TMA_LOAD_IM2COL_3D = Column<1>;
using SM90_TMA_LOAD_IM2COL_4D = Column<2>;
using SM90_TMA_LOAD_IM2COL_5D = Column<3>;

}  // namespace cute

namespace ks::mm {

template <class Config, class Source>
struct Hopper {
  using Params = typename Source::Params;
  static constexpr int kBlocks = Config::kM / 64;
  using Part = Fragment<kBlocks, Config::kN / 8, 64>;

  static constexpr int kWarps = 4;

  static Tile locate(const Params& params, std::uint32_t index = blockIdx.x) {
    const TilePlace place = params.schedule.place(index / params.pairs);
    const int row = place.row * params.pairs + index % params.pairs;
    return Source::placed(params, Tile::locate(params, index, place.batch, row * Config::kM,
                                               place.column, params.width));
  }

  static Part fragment_of(const Tile& tile, int warp, int lane) {
    return Part::at(tile.batch, tile.row + warp * 16, tile.column, lane);
  }

  // The real barrier would hang, or open early, if the bytes were not those that it expects.
  static void load(const Params& params, int slice, char* stage) {
    std::memset(stage, 0xff, params.stage_bytes);
    cute::arrived_bytes = 0;
    for (int turn = 0; turn < params.pairs; ++turn, blockIdx.x ^= params.pairs - 1) {
      const Tile tile = locate(params);
      cute::partner_loads = turn > 0;
      Source(params, tile).load(params, tile, slice, stage, nullptr);
    }
    if (cute::arrived_bytes != Source(params, locate(params)).bytes) __builtin_trap();
  }

  template <class Element, class Sum>
  static Sum element(const Params& params, const char* rows, bool is_transposed, int count, int row,
                     int k) {
    constexpr int kLength = kSliceBytes / sizeof(Element);
    const int length = kLength >> Source::has_halves(params);
    const int at = is_transposed ? (row / 64 * 64 + k) * kLength + row % 64
                                 : (k / length * count + row) * length + k % length;
    return Sum(reinterpret_cast<const Element*>(rows)[at]);
  }

  template <class Term, class Sum, int Length>
  static void multiply(const Params& params, const Tile& tile, const char* stage,
                       Sum (&sums)[kBlocks][Length]) {
    const Part part = Part::at(0, threadIdx.x / 32 * 16, 0);
    const char* const a = stage + Term::kPlaneA * Config::kPlaneBytes;
    const char* const b = stage + Term::kPlaneB * Config::kPlaneBytes + Config::kM * kSliceBytes;
    const int columns = tile.end - tile.column;
    for (int row = 0; row < Part::kRows && tile.row + part.row(row) < params.epilogue.m; ++row) {
      for (int column = 0; column < Part::kColumns && part.column(column) < columns; ++column) {
        Sum& sum = Part::cell(sums, row, column);
        for (std::size_t k = 0; k < kSliceBytes / sizeof(typename Term::ElementA); ++k) {
          sum = add(
              sum, mm::multiply(element<typename Term::ElementA, Sum>(
                                    params, a, params.transposed & 1, Config::kM, part.row(row), k),
                                element<typename Term::ElementB, Sum>(
                                    params, b, params.transposed & 2, params.width,
                                    part.column(column), k)));
        }
      }
    }
  }

  static void run(const Params& params) {
    const bool is_divided = gridDim.y > 1 || params.parts.sums != nullptr;
    const bool is_built =
        params.width >= Config::kNarrowest && params.width <= Config::kN &&
        params.width % width_step(Config::kLoadedA, Config::kLoadedB, params.transposed) == 0 &&
        params.pairs <= Config::kCluster &&
        (gridDim.y == 1 || Source::kDividing == Dividing::kAlways) &&
        (!is_divided || Source::kDividing != Dividing::kNever);
    if (!is_built || params.stages < 2) __builtin_trap();
    if (params.parts.pairs != 0) return add_pairs<Config, Source, Hopper>(params);
    if (blockIdx.y > 0) return;

    Tile tile = locate(params);
    // The other blocks along y have the slices that follow.
    tile.slices = min(params.parts.slices * gridDim.y, params.slices - tile.first_slice);
    typename Config::Accumulator sets[Config::kSets][kBlocks][Config::kN / 2] = {};
    for (int slice = 0; slice < tile.slices; ++slice) {
      if (threadIdx.x == 0) load(params, tile.first_slice + slice, first_stage());
      __syncthreads();
      with_terms<Config>(Source::low_bytes(params), [&](auto... terms) {
        (multiply<decltype(terms)>(params, tile, first_stage(), sets[terms.kSet]), ...);
      });
      __syncthreads();
    }

    typename Config::Sum sums[kBlocks][Config::kN / 2];
    typename Config::Value values[kBlocks][Config::kN / 2];
    recombine<Config>(Source::low_bytes(params), sets, sums);
    if (!combine_parts<4>(params.parts, tile, threadIdx.x / 32, sums)) return;
    const Part part = fragment_of(tile, threadIdx.x / 32, threadIdx.x % 32);
    finish<Config>(params.epilogue, part, sums, values);
    using Out = typename Config::Output;
    for (int row = 0; row < Part::kRows && part.row(row) < params.epilogue.m; ++row) {
      char* const line = Source::output_line(params, tile.batch, part.row(row));
      for (int column = 0; column < Part::kColumns && part.column(column) < tile.end; ++column) {
        const auto value = Part::cell(values, row, column);
        *reinterpret_cast<Out*>(line + part.column(column) * params.epilogue.out.column_stride) =
            narrow<Out>(value, value).first;
      }
    }
  }

  static constexpr int kThreads = 128;
};

}  // namespace ks::mm
