// A Hopper block's shared memory, and a warp's place in its ring of stages.
#pragma once

#include <cutlass/arch/barrier.h>

#include "boxes.cuh"
#include "wgmma.cuh"

namespace ks::mm {

// `Warps` warps multiply, and `TileWarps` of them share each tile.
template <class Config, int Warps, int TileWarps>
struct Ring {
  static constexpr int kMostStages = Config::kStages > kRingStages ? Config::kStages : kRingStages;

  char boxes[Warps][2][kBoxBytes];
  cutlass::arch::ClusterTransactionBarrier filled[kMostStages];
  cutlass::arch::ClusterBarrier emptied[kMostStages];
  cutlass::arch::ClusterBarrier turns[2];
  cutlass::arch::ClusterTransactionBarrier received[TileWarps];
  // A launch divides the rest of the block's shared memory into its stages.
  alignas(1024) char stages[Config::kStages * Config::kStageBytes];

  // `phase` flips on each lap, as the parity of a barrier does.
  struct Cursor {
    std::uint32_t ring;
    std::uint32_t emptied;  // This thread releases stages at these barriers, if it `releases`.
    bool releases;
    int stages;
    int stage_bytes;
    int stage = 0;
    int phase = 0;

    KS_DEVICE Cursor(const Params& params, Ring& shared)
        : ring(cute::cast_smem_ptr_to_uint(&shared)),
          emptied(ring + offsetof(Ring, emptied)),
          stages(params.stages),
          stage_bytes(params.stage_bytes) {
      // One warp of a warpgroup tells each block of the pair.
      const int pairs = count_pairs<Config>(params), warp = threadIdx.x / 32 % 4;
      releases = threadIdx.x % 32 == 0 && warp < pairs;
      if constexpr (Config::kCluster > 1)
        emptied = cute::set_block_rank(emptied, blockIdx.y * pairs + (warp & (pairs - 1)));
    }

    template <class T>
    KS_DEVICE T* at(std::uint32_t offset) const {
      return static_cast<T*>(__cvta_shared_to_generic(ring + offset));
    }

    KS_DEVICE char* bytes() const { return at<char>(offsetof(Ring, stages) + stage * stage_bytes); }

    KS_DEVICE cutlass::arch::ClusterTransactionBarrier& filled() const {
      return *at<cutlass::arch::ClusterTransactionBarrier>(offsetof(Ring, filled) + 8 * stage);
    }

    KS_DEVICE void await_filled() const { filled().wait(phase); }

    KS_DEVICE void await_emptied() const {
      at<cutlass::arch::ClusterBarrier>(offsetof(Ring, emptied) + 8 * stage)->wait(phase ^ 1);
    }

    // Describes the stage to wgmma, from one of its rows on.
    KS_DEVICE std::uint32_t describe(int row) const {
      return describe_tile(ring + offsetof(Ring, stages)) + stage * (stage_bytes >> 4) +
             row * (kSliceBytes >> 4);
    }

    KS_DEVICE void release(int released, bool is_wanted = true) const {
      if (!releases || !is_wanted) return;
      const std::uint32_t barrier = emptied + 8 * released;
      if constexpr (Config::kCluster > 1) {
        asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(barrier) : "memory");
      } else {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
      }
    }

    KS_DEVICE void advance() {
      if (++stage < stages) return;
      stage = 0;
      phase ^= 1;
    }

    KS_DEVICE void skip(int slices) {
      phase ^= (stage + slices) / stages % 2;
      stage = (stage + slices) % stages;
    }
  };
};

}  // namespace ks::mm
