// The kernel that transposes, pads, widens, packs and counts operands; see pack_params.h.
#pragma once

#include "../common/product/gather.cuh"
#include "../early_start.cuh"
#include "pack_params.h"

namespace ks::mm {

// Stores as much of a chunk as fits in the `room` bytes that the row has from `to` on.
KS_DEVICE void put_chunk(const PackJob& job, char* to, std::int64_t room, const Chunk& chunk) {
  const bool is_whole = room > 16 || (room == 16 && job.last_byte_mask == 0xff);
  if (is_whole && reinterpret_cast<std::uintptr_t>(to) % 16 == 0) {
    *reinterpret_cast<Chunk*>(to) = chunk;
    return;
  }
  Chunk rest = chunk;
  KS_NO_UNROLL
  for (int at = 0; at < 16 && at < room; ++at) {
    to[at] = rest.words[0] & (at + 1 == room ? job.last_byte_mask : 0xff);
    KS_UNROLL
    for (int word = 0; word < 4; ++word) {
      rest.words[word] = __funnelshift_r(rest.words[word], rest.words[(word + 1) % 4], 8);
    }
  }
}

// Collects a chunk from elements that are smaller than a byte, or that become so. Bits are numbered
// from the lowest of each byte.
KS_DEVICE Chunk gather_bits(const PackJob& job, std::int64_t bit, std::int64_t left) {
  const int unused_bits = 32 - job.from_bits;
  Chunk chunk = {};
  KS_UNROLL
  for (auto& word : chunk.words) {
    KS_NO_UNROLL
    for (int at = 0; at < 32 && left > 0; at += job.to_bits, --left, bit += job.from_step) {
      const std::uint32_t high =
          std::uint32_t(std::uint8_t(job.from[bit >> 3])) >> (bit & 7) << unused_bits;
      const std::uint32_t value =
          job.is_signed ? std::int32_t(high) >> unused_bits : high >> unused_bits;
      word |= (job.to_bits == 1 ? value != 0 : value & ((1 << job.to_bits) - 1)) << at;
    }
  }
  return chunk;
}

KS_DEVICE Chunk widen_nibbles(uint2 packed, bool is_signed) {
  const auto spread = [&](std::uint32_t word) {
    word &= 0x0f0f0f0f;
    return is_signed ? word | (word & 0x08080808) * 0x1e : word;
  };
  const auto half = [&](std::uint32_t word, int bytes) {
    return __byte_perm(spread(word), spread(word >> 4), bytes);
  };
  return {half(packed.x, 0x5140), half(packed.x, 0x7362), half(packed.y, 0x5140),
          half(packed.y, 0x7362)};
}

// Loads 16 words that each hold a byte of four rows, and transposes them in registers into 16 bytes
// of each row.
KS_DEVICE void transpose_bytes(const PackJob& job, const char* from, char* to, std::int64_t left) {
  std::uint32_t words[16];
  KS_UNROLL
  for (int at = 0; at < 16; ++at) {
    words[at] =
        at < left ? *reinterpret_cast<const std::uint32_t*>(from + at * (job.from_step >> 3)) : 0;
  }
  KS_NO_UNROLL
  for (int row = 0; row < 4; ++row) {
    Chunk chunk;
    KS_UNROLL
    for (int word = 0; word < 4; ++word) {
      const std::uint32_t* four = words + 4 * word;
      const int pick = 0x40 + 0x11 * row;
      chunk.words[word] = __byte_perm(__byte_perm(four[0], four[1], pick),
                                      __byte_perm(four[2], four[3], pick), 0x5410);
    }
    put_chunk(job, to + row * job.to_pitch, left, chunk);
  }
}

KS_DEVICE void count_bits(const PackJob& job, const char* row, int lane, char* to) {
  int count = 0;
  const std::int64_t chunks = job.row_bytes / 16;
  KS_UNROLL_BY(4)
  for (std::int64_t at = lane; at < chunks; at += 32) {
    const Chunk chunk = reinterpret_cast<const Chunk*>(row)[at];
    for (const std::uint32_t word : chunk.words) count += __popc(word);
  }
  if (lane < job.row_bytes % 16) count += __popc(std::uint8_t(row[chunks * 16 + lane]));
  count = __reduce_add_sync(~0u, count);
  if (lane == 0) *reinterpret_cast<std::int32_t*>(to) = count;
}

KS_DEVICE void pack(const PackJob& job) {
  std::uint32_t batch = blockIdx.x * kPackThreads + threadIdx.x;
  if (batch >= job.threads) return;
  const std::uint32_t within = job.run.split(batch);
  const std::int64_t row = job.rows.split(batch) * (job.kind == PackKind::kTransposeBytes ? 4 : 1);
  const std::int64_t offset = (job.runs.split(batch) * job.run.value + within) * std::int64_t{16};
  std::int64_t bit = batch * job.from_batch_stride + row * job.from_row_stride;
  char* const to = job.to + batch * job.to_batch_stride + row * job.to_pitch;
  if (job.kind == PackKind::kCountBits) return count_bits(job, job.from + (bit >> 3), within, to);
  if (offset >= job.row_bytes) return;

  const std::int64_t first = offset * 8 >> (31 - __clz(job.to_bits)), left = job.length - first;
  bit += first * job.from_step;
  const char* from = job.from + (bit >> 3);
  const std::int64_t step = job.from_step >> 3;
  if (job.kind == PackKind::kTransposeBytes) return transpose_bytes(job, from, to + offset, left);
  Chunk chunk;
  if (job.kind == PackKind::kWidenNibbles && left >= 16) {
    chunk = widen_nibbles(*reinterpret_cast<const uint2*>(from), job.is_signed);
  } else if (job.kind != PackKind::kGather) {
    chunk = gather_bits(job, bit, left);
  } else {
    chunk = gather(job.to_bits, from, step, left);
  }
  put_chunk(job, to + offset, job.row_bytes - offset, chunk);
}

}  // namespace ks::mm

namespace ks {

template <int Threads>
__global__ void __launch_bounds__(Threads)
    gemm_pack(const __grid_constant__ mm::PackParams params) {
  await_previous_kernel();
  mm::pack(params.jobs[blockIdx.y]);
}

}  // namespace ks
