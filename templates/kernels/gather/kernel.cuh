// The gather kernel. It moves bytes, so one instance serves every dtype and both directions.
#pragma once

#include "../common/elements/chunk.cuh"
#include "../early_start.cuh"
#include "params.h"

namespace ks::gathering {

// Full multiprocessors hide the wait for an index best. Only these hold 2,048 threads.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ / 100 == 10
constexpr int kResidentBlocks = 8;
#else
constexpr int kResidentBlocks = 4;
#endif

// A move that does not read writes zeros.
struct Move {
  const char* source;
  char* destination;
  bool reads, writes, is_chunk;
};

template <int Bytes>
KS_DEVICE void move_units(const Move (&moves)[kThreadUnits]) {
  using Unit = ew::Access<Bytes>;
  Unit units[kThreadUnits] = {};
  KS_UNROLL
  for (int at = 0; at < kThreadUnits; ++at) {
    if (moves[at].reads && !moves[at].is_chunk)
      units[at] = *reinterpret_cast<const Unit*>(moves[at].source);
  }
  KS_UNROLL
  for (int at = 0; at < kThreadUnits; ++at) {
    if (moves[at].writes && !moves[at].is_chunk)
      *reinterpret_cast<Unit*>(moves[at].destination) = units[at];
  }
}

KS_DEVICE std::uint32_t low_bits(const char* address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

// Gives the offset in its run of the chunk or unit that has the number `place`. The head is the
// edge before the chunks, and depends on where this row's run starts.
KS_DEVICE std::int64_t offset_in_run(const Params& params, const Move& run, std::uint32_t place) {
  const std::uint32_t to_word = -low_bits(run.source) % kWordBytes;
  const std::uint32_t head = to_word + (-low_bits(run.destination) - to_word) % ew::kChunkBytes;
  if (run.is_chunk) return head + std::uint64_t{place} * ew::kChunkBytes;
  const std::uint32_t in_edges = (place - params.run_chunks) * params.unit_bytes;
  return in_edges + (in_edges < head ? 0 : std::uint64_t{params.run_chunks} * ew::kChunkBytes);
}

KS_DEVICE void move_narrow_units(const Params& params, const Move (&moves)[kThreadUnits]) {
  // clang-format off
  switch (params.unit_bytes) {
    case 8: return move_units<8>(moves);
    case 4: return move_units<4>(moves);
    case 2: return move_units<2>(moves);
    case 1: return move_units<1>(moves);
  }
  // clang-format on
}

using Chunk = ew::Chunk<1, ew::kChunkBytes>;

// `source` is aligned only to a unit. `drop_bytes` must follow, in case that is less than a word.
KS_DEVICE void load_chunk(const char* source, int unit_bytes, Chunk& chunk) {
  if (unit_bytes == sizeof(uint2)) {
    const auto* const from = reinterpret_cast<const uint2*>(source);
    const uint2 halves[] = {from[0], from[1]};
    memcpy(chunk.words, halves, sizeof halves);
  } else {
    chunk.load_covering_words(source - low_bits(source) % kWordBytes, unit_bytes < kWordBytes);
  }
}

// Each of `moves` comes in at the start of its run.
KS_DEVICE void move_chunks_and_edges(const Params& params, Move (&moves)[kThreadUnits],
                                     const std::uint32_t (&places)[kThreadUnits]) {
  Chunk chunks[kThreadUnits];
  KS_UNROLL
  for (int at = 0; at < kThreadUnits; ++at) {
    Move& move = moves[at];
    move.is_chunk = places[at] < params.run_chunks;
    const std::int64_t offset = offset_in_run(params, move, places[at]);
    move.source += offset;
    move.destination += offset;
    if (move.reads && move.is_chunk) load_chunk(move.source, params.unit_bytes, chunks[at]);
  }
  move_narrow_units(params, moves);
  KS_UNROLL
  for (int at = 0; at < kThreadUnits; ++at) {
    chunks[at].drop_bytes(low_bits(moves[at].source));
    if (moves[at].writes && moves[at].is_chunk) chunks[at].store_aligned(moves[at].destination);
  }
}

}  // namespace ks::gathering

namespace ks {

template <int Threads>
__global__ void __launch_bounds__(Threads, gathering::kResidentBlocks)
    gather(const gathering::Params params) {
  using namespace gathering;
  // A warp takes consecutive units, so that fewer sectors are split between two warps.
  const std::uint32_t thread = blockIdx.x * Threads + threadIdx.x, lane = thread % kWarpThreads;
  const std::uint32_t first = (thread - lane) * kThreadUnits + lane;
  std::int64_t offsets[kThreadUnits][kOperands];
  std::uint32_t places[kThreadUnits];
  KS_UNROLL
  for (int at = 0; at < kThreadUnits; ++at) {
    std::uint32_t unit = first + at * kWarpThreads < params.units ? first + at * kWarpThreads : 0;
    places[at] = params.innermost.extent.split(unit);
    params.outer.locate(unit, offsets[at]);
    KS_UNROLL
    for (int i = 0; i < kOperands; ++i) offsets[at][i] += places[at] * params.innermost.strides[i];
  }
  await_previous_kernel(params.lets_next_start);

  // A negative index becomes a huge one.
  std::uint64_t rows[kThreadUnits];
  KS_UNROLL
  for (int at = 0; at < kThreadUnits; ++at) {
    const char* const index = params.data[kIndex] + offsets[at][kIndex];
    rows[at] = params.index_bytes == 8 ? *reinterpret_cast<const std::int64_t*>(index)
                                       : *reinterpret_cast<const std::int32_t*>(index);
  }
  Move moves[kThreadUnits];
  bool has_error = false;
  KS_UNROLL
  for (int at = 0; at < kThreadUnits; ++at) {
    const bool exists = first + at * kWarpThreads < params.units,
               is_in_range = rows[at] < params.rows;
    has_error |= !is_in_range;
    char* const listed = params.data[kList] + offsets[at][kList];
    char* const indexed = params.data[kTable] + offsets[at][kTable] +
                          std::int64_t(is_in_range ? rows[at] : 0) * params.row_stride;
    const bool is_moved = exists && is_in_range;
    moves[at] = params.scatters ? Move{listed, indexed, is_moved, is_moved, false}
                                : Move{indexed, listed, is_moved, exists, false};
  }
  if (has_error && params.error != nullptr) *params.error = 1;
  if (params.unit_bytes == ew::kChunkBytes) {
    move_units<ew::kChunkBytes>(moves);
  } else if (params.run_chunks == 0) {
    move_narrow_units(params, moves);
  } else {
    move_chunks_and_edges(params, moves, places);
  }
}

}  // namespace ks
