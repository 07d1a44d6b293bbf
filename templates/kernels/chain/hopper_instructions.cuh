// All that the Hopper chain kernel needs of sm_90a, but for TMA's loads. The tests replace this
// file, and so run the rest of the kernel on a CPU. Shared memory has addresses of 32 bits.
#pragma once

#include "../common/correlation/hopper.cuh"
#include "config.cuh"

namespace ks::chaining {

// The shuffle keeps the compiler from reading the address out of a slow register at each use.
KS_DEVICE int shared_start() {
  extern __shared__ __align__(1024) char swizzled[];
  return __shfl_sync(~0u, cute::cast_smem_ptr_to_uint(swizzled), 0);
}

KS_DEVICE char* shared_at(int address) {
  return static_cast<char*>(__cvta_shared_to_generic(address));
}

using Barrier = cutlass::arch::ClusterTransactionBarrier;

KS_DEVICE void publish_barriers() { cutlass::arch::fence_barrier_init(); }

// The shuffle shows the compiler that the index is the same in the whole warp.
KS_DEVICE int own_warp() { return __shfl_sync(~0u, threadIdx.x / 32, 0); }
KS_DEVICE bool is_elected() { return cute::elect_one_sync(); }

KS_DEVICE void prefetch(const mm::TensorMap& map) {
  cute::prefetch_tma_descriptor(reinterpret_cast<const cute::TmaDescriptor*>(&map));
}

template <int Registers>
KS_DEVICE void shrink_registers() {
  cutlass::arch::warpgroup_reg_dealloc<Registers>();
}

template <int Registers>
KS_DEVICE void grow_registers() {
  cutlass::arch::warpgroup_reg_alloc<Registers>();
}

// Describes 32 bytes of K to wgmma, in rows of `RowBytes` that start `offset` after `address`.
template <int RowBytes>
KS_DEVICE std::uint64_t describe(int address, int offset, int step) {
  return mm::Steps(false, RowBytes < mm::kSliceBytes, 0)
      .describe(mm::describe_tile(address) + (offset >> 4), 0, step);
}

using mm::wgmma;

// Keeps the compiler from moving any use of these registers across an asynchronous product.
template <class Registers>
KS_DEVICE void fence(Registers& registers) {
  for_each_register(registers,
                    [](auto& word) { cute::warpgroup_fence_operand(mm::as_register(word)); });
}

KS_DEVICE void begin_products() { cute::warpgroup_arrive(); }
KS_DEVICE void commit_products() { cute::warpgroup_commit_batch(); }

template <int Pending>
KS_DEVICE void await_products() {
  cute::warpgroup_wait<Pending>();
}

// Stores one warp's chunks through its two boxes.
template <class Chunk>
struct ChunkStores {
  int boxes;
  int turn = 0;

  template <class Part, class Values>
  KS_DEVICE void store(const mm::Params& params, int column, const Part& part, Values& values) {
    using Boxes = mm::Boxes<Chunk, Part>;
    mm::Tile tile{};
    tile.column = column;
    tile.end = params.epilogue.n;
    if (params.stores_by_map) {
      Boxes::by_map(params, tile, *reinterpret_cast<char (*)[2][mm::kBoxBytes]>(shared_at(boxes)),
                    turn, part, values);
    } else {
      Boxes::template by_lanes<mm::Matrices>(params, tile.end, shared_at(boxes), part, values);
    }
  }

  KS_DEVICE void await_all() const { cute::tma_store_wait<0>(); }
};

}  // namespace ks::chaining
