// Stands in for the header of this name. Loads and products are immediate, and rows are not
// swizzled. The barriers count arrivals and bytes as the real ones do, so a wrong ring hangs here
// too.
#pragma once

#include "../common/correlation/hopper.cuh"
#include "../common/product/warp_product.cuh"
#include "config.cuh"

namespace ks::chaining {

inline int shared_start() { return 0; }

inline char* shared_at(int address) {
  if (address < 0 || address > dynamic_shared_bytes) __builtin_trap();
  return mm::first_stage() + address;
}

using Barrier = cute::CountingBarrier;

inline void publish_barriers() {}
inline int own_warp() { return threadIdx.x / 32; }
inline bool is_elected() { return threadIdx.x % 32 == 0; }
inline void prefetch(const mm::TensorMap&) {}

template <int Registers>
void shrink_registers() {}

template <int Registers>
void grow_registers() {}

struct Described {
  const char* rows;
  int pitch;
};

// A swizzled tile must start at a multiple of eight rows.
template <int RowBytes>
Described describe(int address, int offset, int step) {
  if ((address + offset) % (8 * RowBytes) != 0) __builtin_trap();
  return {shared_at(address + offset) + 32 * step, RowBytes};
}

template <class Term, int N, class Sum>
void wgmma(const std::uint32_t (&a)[4], Described b, Sum* sums) {
  if (b.rows + (N - 1) * b.pitch >= shared_at(dynamic_shared_bytes)) __builtin_trap();
  mm::multiply_fragment<Term>(a, b.rows, b.pitch, N, sums);
}

template <class Term, int N, class Sum>
void wgmma(Described a, Described b, Sum* sums) {
  const int lane = threadIdx.x % 32, row = threadIdx.x / 32 % 4 * 16 + lane / 4;
  std::uint32_t words[4];
  for (int at = 0; at < 4; ++at)
    std::memcpy(words + at, a.rows + (row + at % 2 * 8) * a.pitch + at / 2 * 16 + lane % 4 * 4, 4);
  wgmma<Term, N>(words, b, sums);
}

template <class Registers>
void fence(Registers&) {}

inline void begin_products() {}
inline void commit_products() {}

template <int Pending>
void await_products() {
  __syncwarp();
}

template <class Chunk>
struct ChunkStores {
  int boxes;

  template <class Part, class Values>
  void store(const mm::Params& params, int, const Part& part, Values& values) {
    // A ring that reached into the boxes would be spoilt.
    if (is_elected()) std::memset(shared_at(boxes), 0xff, kGroupBoxBytes / 4);
    mm::store<Chunk, false>(params.epilogue, part, params.epilogue.n, values);
  }

  void await_all() const {}
};

}  // namespace ks::chaining
