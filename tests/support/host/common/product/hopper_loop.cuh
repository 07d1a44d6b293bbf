// Stands in for the Hopper main loop, which cannot run on a CPU. A source's TMA loads are emulated,
// and feed the Ampere main loop instead.
#pragma once

#include <tensor_map.h>

#include "ampere_loop.cuh"

namespace cute {

namespace TMA {
enum class CacheHintSm90 { EVICT_NORMAL };
}

struct SM90_TMA_LOAD_5D {
  template <class... Coordinates>
  static void copy(const void* map, void*, std::uint64_t, char* to, Coordinates... coordinates) {
    int at[] = {coordinates...};
    static_cast<const FakeMap*>(map)->load_box(at, to);
  }
};

template <int Spatial>
struct Column {
  template <class... Coordinates>
  static void copy(const void* map, void*, char* to, Coordinates... coordinates) {
    int at[] = {coordinates...};
    static_cast<const FakeMap*>(map)->load_column(Spatial, at, at + Spatial + 2, to);
  }
};

using SM90_TMA_LOAD_IM2COL_3D = Column<1>;
using SM90_TMA_LOAD_IM2COL_4D = Column<2>;
using SM90_TMA_LOAD_IM2COL_5D = Column<3>;
using SM90_TMA_LOAD_MULTICAST_5D = SM90_TMA_LOAD_5D;

}  // namespace cute

namespace ks::mm {

template <class Source>
struct ByOneThread : Source {
  using Source::Source;

  void load(const typename Source::Params& params, const Tile& tile, int slice, char* stage) const {
    if (threadIdx.x == 0) Source::load(params, tile, slice, stage, nullptr);
  }
};

template <class Config, class Source>
struct Hopper : Ampere<Config, ByOneThread<Source>> {
  static_assert(Config::kCluster == 1 && kAmpereThreads<Config> == 128,
                "runtime.cpp assumes these");
};

}  // namespace ks::mm
