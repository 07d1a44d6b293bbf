// The GEMM kernel for a thin product whose operands are misaligned or strided. Such a product takes
// only as long as reading its larger operand, so a copy of that would triple its time.
#pragma once

#include "../common/product/ampere_loop.cuh"
#include "../common/product/gather.cuh"

namespace ks::mm {

template <class Config>
struct GatheredMatrices : Matrices {
  static constexpr int kBytes = sizeof(typename Config::ElementA),
                       kThreads = kAmpereThreads<Config>;
  static constexpr int kLength = 16 / kBytes;
  static constexpr bool kHasFewOutputs = true;
  // A thread has this many chunks in flight, which make this many of a tile's rows.
  static constexpr int kBatch = 4, kBatchRows = kBatch * kThreads / 8;
  static_assert(Config::kM <= kBatchRows && Config::kN == kBatchRows);
  using Element = std::conditional_t<kBytes == 1, std::uint8_t, std::uint16_t>;

  KS_DEVICE GatheredMatrices(const Params&, const Tile&) {}

  // Loads a chunk as the five aligned words that cover it. The kernel is bound by its instructions,
  // and wider loads would need more of them to shift the words.
  static KS_DEVICE Chunk load_words(const char* from, bool is_needed) {
    const int skew = reinterpret_cast<std::uintptr_t>(from) % 4;
    std::uint32_t words[5] = {};
    KS_UNROLL
    for (int at = 0; at < 5; ++at) {
      if (is_needed) words[at] = reinterpret_cast<const std::uint32_t*>(from - skew)[at];
    }
    Chunk chunk;
    KS_UNROLL
    for (int at = 0; at < 4; ++at)
      chunk.words[at] = __funnelshift_r(words[at], words[at + 1], 8 * skew);
    return chunk;
  }

  static KS_DEVICE void keep_first(int bytes, Chunk (&chunks)[kBatch]) {
    KS_UNROLL
    for (int at = 0; at < 4; ++at) {
      const std::uint32_t kept = __funnelshift_lc(~0u, 0, 8 * min(max(bytes - 4 * at, 0), 4));
      KS_UNROLL
      for (Chunk& chunk : chunks) chunk.words[at] &= kept;
    }
  }

  // Rows beyond the matrix may keep their old bytes, which reach only sums that are never stored.
  KS_DEVICE void load(const Params& params, const Tile& tile, int slice, char* stage) const {
    const int left = (params.k_bytes - slice * kSliceBytes) / kBytes;
    KS_NO_UNROLL
    for (int top = 0; top <= Config::kM; top += Config::kM) {
      const bool is_a = top == 0;
      const Operand& operand = is_a ? params.a : params.b;
      const int first = is_a ? tile.row : tile.column;
      const int rest = (is_a ? params.epilogue.m : params.epilogue.n) - first,
                rows = min(rest, is_a ? Config::kM : Config::kN);
      // Neighbouring threads go along the axis that is denser in memory.
      const bool goes_along = (params.transposed & (is_a ? 1 : 2)) == 0;
      const char* const corner = operand.data + tile.batch * operand.batch_stride +
                                 first * operand.pitch + slice * (8 * kLength) * operand.step;
      const int row = goes_along ? threadIdx.x / 8 : threadIdx.x % kBatchRows;
      const int place = goes_along ? threadIdx.x % 8 : threadIdx.x / kBatchRows;
      const int down = goes_along ? kThreads / 8 : 0,
                along = goes_along ? 0 : kThreads / kBatchRows;
      if (row >= rows) continue;
      const char* from = corner + row * operand.pitch + place * kLength * operand.step;
      Chunk chunks[kBatch];
      // The words may reach beyond a row, but not beyond the operand.
      if (goes_along && operand.step == kBytes &&
          (left >= 8 * kLength + 4 || (rest - rows) * operand.pitch >= 20)) {
        const int bytes = (left - place * kLength) * kBytes;
        KS_UNROLL
        for (int at = 0; at < kBatch; ++at, from += kThreads / 8 * operand.pitch)
          chunks[at] = load_words(from, bytes > 0 && row + at * down < rows);
        if (left < 8 * kLength) keep_first(bytes, chunks);
      } else {
        KS_UNROLL
        for (int at = 0; at < kBatch;
             ++at, from += down * operand.pitch + along * kLength * operand.step) {
          const int count = row + at * down < rows ? left - (place + at * along) * kLength : 0;
          chunks[at] = gather<Element>(from, operand.step, count);
        }
      }
      KS_UNROLL
      for (int at = 0; at < kBatch && row + at * down < rows; ++at)
        *reinterpret_cast<Chunk*>(
            chunk_at(stage + top * kSliceBytes, row + at * down, place + at * along)) = chunks[at];
    }
  }
};

}  // namespace ks::mm

namespace ks {

template <class Config>
__global__ void __launch_bounds__(mm::kAmpereThreads<Config>, Config::kResidents)
    gemm_gather(const __grid_constant__ mm::Params params) {
  mm::Ampere<Config, mm::GatheredMatrices<Config>>::run(params);
}

}  // namespace ks
