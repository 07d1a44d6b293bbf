// Scans across the threads of a block, and across the tiles of a chain.
//
// A block's threads form groups of `width`, in which each thread has one column. Each column is
// scanned on its own.
#pragma once

#include <cstring>

#include "../../early_start.cuh"
#include "chain.h"
#include "ops.cuh"

namespace ks::scanning {

struct Lane {
  int column;
  int group;
  int width;
  int groups;  // The block has this many whole groups, and any threads after those are idle.
};

// This shared memory holds two values for each thread, as a double buffer. It is raw bytes, since
// shared memory runs no constructor.
template <class Value>
struct Exchange {
  alignas(16) char bytes[2 * kThreads * sizeof(Value)];
};

// Combines each thread's value with those of the `reach` groups before it, where `reach` is less
// than `most`. Gives an array of every thread's result, which lasts until the next use of
// `exchange`.
template <class Op, class Value>
KS_DEVICE const Value* scan_groups(Value value, int reach, int most, int width,
                                   Exchange<Value>& exchange) {
  Value* const both = reinterpret_cast<Value*>(exchange.bytes);
  const int thread = threadIdx.x;
  // A round takes as long as its barrier and one load, so each loads several values if
  // they are quick to combine.
  constexpr int kRadix = kIsSum<Op> ? 4 : 2;
  int side = 0;
  both[thread] = value;
  __syncthreads();
  KS_NO_UNROLL
  for (int distance = 1; distance < most; distance *= kRadix) {
    Value earlier[kRadix - 1];
    KS_UNROLL
    for (int back = 1; back < kRadix; ++back)
      earlier[back - 1] =
          both[side + thread - (back * distance <= reach ? back * distance * width : 0)];
    KS_UNROLL
    for (int back = 1; back < kRadix; ++back) {
      if (back * distance <= reach) value = Op{}(earlier[back - 1], value);
    }
    side ^= kThreads;
    both[side + thread] = value;
    __syncthreads();
  }
  return both + side;
}

// Waits until the tensors may be touched, and gives false if this launch only clears the chains.
// A launch that follows the clearing starts only after that has waited for the tensors. It need not
// wait for the cleared words until `look_back`.
KS_DEVICE bool begin_chains(const Chain& chain) {
  if (chain.words_to_clear != 0 || chain.nodes == 0 || chain.is_cluster) await_previous_kernel();
  if (chain.is_cluster) {
    if (threadIdx.x < chain.pitch) chain.words[blockIdx.x * chain.pitch + threadIdx.x] = 0;
#if __CUDA_ARCH__ >= 900
    // Only the first warp has stores to release.
    if (threadIdx.x < 32) {
      asm volatile("barrier.cluster.arrive.release;" ::: "memory");
    } else {
      asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
    }
#endif
  }
  if (chain.words_to_clear == 0) return true;
  KS_NO_UNROLL
  for (std::uint64_t at = blockIdx.x * kThreads + threadIdx.x; at < chain.words_to_clear;
       at += gridDim.x * kThreads) {
    chain.words[at] = 0;
  }
  return false;
}

template <class Value>
KS_DEVICE void publish(volatile std::uint64_t* node, Value value) {
  std::uint32_t parts[node_words(sizeof(Value))] = {};
  memcpy(parts, &value, sizeof value);
  KS_UNROLL
  for (int word = 0; word < node_words(sizeof(Value)); ++word) {
    node[word] = std::uint64_t{1} << 32 | parts[word];
  }
}

// Spins until another block has published the node. As in CUB, this relies on blocks starting in
// the order of their index.
template <class Value>
KS_DEVICE Value await(const volatile std::uint64_t* node) {
  std::uint32_t parts[node_words(sizeof(Value))];
  for (bool is_set = false; !is_set;) {
    is_set = true;
    KS_UNROLL
    for (int word = 0; word < node_words(sizeof(Value)); ++word) {
      const std::uint64_t bits = node[word];
      parts[word] = static_cast<std::uint32_t>(bits);
      is_set &= (bits >> 32) != 0;
    }
  }
  Value value;
  memcpy(static_cast<void*>(&value), parts, sizeof value);
  return value;
}

// A tile's place in one level of the tree.
struct Level {
  std::uint32_t start;
  std::uint32_t length;
  std::uint32_t index;

  KS_DEVICE Level above(std::uint32_t bits) const {
    return {start + length, length >> bits, index >> bits};
  }
};

// Publishes `own`, the sum of this tile's column, and gives the sum of the tiles before it. If
// `want` is false the result is meaningless, and the tile does only what later tiles need of it.
template <class Op, class Value>
KS_DEVICE Value look_back(const Chain& chain, std::uint32_t chain_index, std::uint32_t position,
                          Lane lane, Value own, bool want, Exchange<Value>& exchange) {
  constexpr int kWords = node_words(sizeof(Value));
  const std::uint32_t bits = chain.radix_bits, mask = (1u << bits) - 1;
  std::uint64_t* const words =
      chain.words + std::uint64_t{chain_index} * chain.nodes * chain.pitch + lane.column * kWords;
  const auto node = [&](std::uint32_t index) { return words + std::uint64_t{index} * chain.pitch; };

  await_previous_kernel();
#if __CUDA_ARCH__ >= 900
  if (chain.is_cluster) asm volatile("barrier.cluster.wait.acquire;" ::: "memory");
#endif
  Value prefix = Op::identity();
  bool publishes = position + 1 < chain.length;
  KS_NO_UNROLL
  for (Level level{0, chain.length, position};; level = level.above(bits)) {
    if (publishes && lane.group == 0) publish(node(level.start + level.index), Op{}(prefix, own));
    // A node that this tile publishes must wait only on the levels below it. Once it has no more to
    // publish, the tile reads all the remaining levels at once.
    publishes &= (level.index & mask) == mask;
    if (level.index == 0 || !(publishes || want)) return prefix;
    int count = 0;
    for (std::uint32_t rest = publishes ? mask : level.index; rest != 0; rest >>= bits) {
      count += rest & mask;
    }

    const int share = count <= lane.groups ? 1 : (count + lane.groups - 1) / lane.groups;
    Value part = Op::identity();
    KS_NO_UNROLL
    for (int taken = lane.group * share; taken < count && taken < (lane.group + 1) * share;
         ++taken) {
      Level at = level;
      std::uint32_t back = count - taken;
      for (; back > (at.index & mask); at = at.above(bits)) back -= at.index & mask;
      part = Op{}(part, await<Value>(node(at.start + at.index - back)));
    }
    const int used = count < lane.groups ? count : lane.groups;
    __syncthreads();
    const Value* sums = scan_groups<Op>(part, lane.group, used, lane.width, exchange);
    prefix = Op{}(sums[(used - 1) * lane.width + lane.column], prefix);
    if (!publishes) return prefix;
  }
}

}  // namespace ks::scanning
