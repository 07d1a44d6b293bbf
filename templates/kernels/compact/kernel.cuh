// The compaction kernel; see params.h.
#pragma once

#include "../common/look_back/chain.cuh"
#include "../common/look_back/ops.cuh"
#include "write.cuh"

namespace ks::compaction {

// With a few more registers only five blocks would fit, and `select` would take a tenth longer.
// A multiprocessor of sm_75 holds only four.
#if __CUDA_ARCH__ >= 800
constexpr int kResidents = 6;
#else
constexpr int kResidents = 4;
#endif

// Tests this thread's consecutive items, and gives a bit for each. So that loads coalesce, each
// thread reads 16-byte chunks that belong to other threads, and passes the bits on through `marks`.
template <class Test>
KS_DEVICE std::uint32_t test_items(const Params& params, std::uint32_t batch, std::int64_t first,
                                   int length, std::uint16_t* marks) {
  using Element = typename Test::Element;
  constexpr int kLength = 16 / sizeof(Element), kChunks = kItemsPerThread / kLength;
  constexpr int kBatch = kChunks < 4 ? kChunks : 4;
  struct alignas(16) Chunk {
    Element elements[kLength];
  };
  typename Test::Operand operand;
  memcpy(&operand, params.operand, sizeof operand);
  const Items& tested = params.tested;
  const char* line = tested.data + batch * tested.batch_stride;
  const char* dense = line + first * sizeof(Element);
  const bool is_dense = tested.rank == 1 && tested.strides[0] == sizeof(Element) &&
                        ew::bits_of(dense) % sizeof(Chunk) == 0;

  // Whole rounds of dense chunks go first, and then the rest goes one element at a time.
  int chunk = threadIdx.x;
  KS_NO_UNROLL
  for (; is_dense && (chunk + (kBatch - 1) * kThreads + 1) * kLength <= length;
       chunk += kBatch * kThreads) {
    Bits<16> loaded[kBatch];
    KS_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      loaded[i] = reinterpret_cast<const Bits<16>*>(dense)[chunk + i * kThreads];
    }
    KS_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      Chunk values;
      memcpy(static_cast<void*>(&values), &loaded[i], sizeof values);
      std::uint32_t bits = 0;
      KS_UNROLL
      for (int at = 0; at < kLength; ++at) bits |= Test::keeps(values.elements[at], operand) << at;
      marks[chunk + i * kThreads] = bits;
    }
  }
  KS_NO_UNROLL
  for (; chunk < kChunks * kThreads; chunk += kThreads) {
    std::uint32_t bits = 0;
    KS_NO_UNROLL
    for (int at = 0; at < kLength && chunk * kLength + at < length; ++at) {
      const char* address = line + tested.offset(first + chunk * kLength + at);
      bits |= Test::keeps(*reinterpret_cast<const Element*>(address), operand) << at;
    }
    marks[chunk] = bits;
  }
  __syncthreads();

  std::uint32_t bits = 0;
  KS_UNROLL
  for (int i = 0; i < kChunks; ++i) {
    bits |= std::uint32_t{marks[threadIdx.x * kChunks + i]} << i * kLength;
  }
  return bits;
}

}  // namespace ks::compaction

namespace ks {

template <class Test>
__global__ void __launch_bounds__(compaction::kThreads, compaction::kResidents)
    compact(const compaction::Params params) {
  using namespace compaction;
  using Count = scanning::Sum<std::int64_t>;
  alignas(16) __shared__ std::uint16_t items[kTileItems];
  __shared__ scanning::Exchange<std::int64_t> exchange;

  const int thread = threadIdx.x;
  std::uint32_t batch = blockIdx.x;
  const std::uint32_t position = params.tiles.split(batch);
  const std::int64_t first = std::int64_t{position} * kTileItems;
  const bool is_last = position + 1 == params.tiles.value;
  const int length = is_last ? params.items - first : kTileItems;
  if (!scanning::begin_chains(params.chain)) return;
  std::uint32_t bits = test_items<Test>(params, batch, first, length, items);

  const std::int64_t* sums =
      scanning::scan_groups<Count>(std::int64_t{__popc(bits)}, thread, kThreads, 1, exchange);
  const std::int64_t own = sums[kThreads - 1];
  const bool writes = params.capacity > 0;
  for (int end = sums[thread]; writes && bits != 0;) {
    const int highest = 31 - __clz(bits);
    items[--end] = thread * kItemsPerThread + highest;
    bits ^= 1u << highest;
  }
  const std::int64_t before = scanning::look_back<Count>(
      params.chain, batch, position, {0, thread, 1, kThreads}, own, writes || is_last, exchange);
  if (is_last && thread == 0) {
    *reinterpret_cast<std::int64_t*>(params.count + batch * params.count_stride) = before + own;
  }
  __syncthreads();

  const Kept kept{Slots::within(params, batch, before, before + own), first, items};
  if (writes && kept.slots.count > 0) {
    if (params.coordinates.data != nullptr) write_coordinates(params, kept);
    if (params.rows.data != nullptr) write_rows(params, kept);
  }
  if (writes && params.pads) {
    // The final count is not known yet. But each dropped item leaves one slot to pad, so the tiles
    // share out those slots from the last one backwards.
    const std::int64_t end = params.items - (first - before);
    const Slots padding =
        Slots::within(params, batch, end - (length - own), position == 0 ? params.capacity : end);
    fill(params.rows, padding, Bits<sizeof(typename Test::Element)>{});
    fill(params.coordinates, padding, std::int64_t{-1});
  }
}

}  // namespace ks
