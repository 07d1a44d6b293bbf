// The kernel that copies, unfolds and splits tensors; see copy_params.h.
#pragma once

#include <cuda_runtime.h>

#include <cstring>

#include "../product/gather.cuh"
#include "copy_params.h"

namespace ks::cv {

// These 16 bytes are a shift register of elements: `push` adds one at the top, so the first ends up
// in the lowest bits.
struct alignas(16) Chunk {
  std::uint64_t low;
  std::uint64_t high;

  KS_DEVICE void push(std::uint64_t element, int bits) {
    low = low >> 1 >> (bits - 1) | high << (64 - bits);
    high = high >> 1 >> (bits - 1) | element << (64 - bits);
  }
};

// Loads the element that lies `bit` bits from the source's address, which may be a negative
// distance.
KS_DEVICE std::uint64_t load_element(const CopyParams& params, std::int64_t bit) {
  const char* from = params.from + (bit >> 3);
  if (params.from_bits == 16) return *reinterpret_cast<const std::uint16_t*>(from);
  if (params.from_bits == 32) return *reinterpret_cast<const std::uint32_t*>(from);
  if (params.from_bits == 64) return *reinterpret_cast<const std::uint64_t*>(from);
  const std::uint32_t byte = std::uint8_t(*from), nibble = byte >> (bit & 4) & 15;
  return params.from_bits == 8 ? byte : params.is_signed ? (nibble ^ 8) - 8 : nibble;
}

// Does what `load_chunk` does where the taps lie along the height alone. A network's first layer
// needs this, since there the general walk would take longer than the products.
template <class Element>
KS_DEVICE Chunk load_stack(const CopyParams& params, std::int64_t bit, Point corner, int first) {
  const Axis *axes = params.window.axes, &height = axes[1];
  const bool is_outside = std::uint32_t(corner.at[0]) >= std::uint32_t(axes[0].extent) ||
                          std::uint32_t(corner.at[2]) >= std::uint32_t(axes[2].extent);
  const int left = is_outside ? 0 : params.taps * params.channels.value - first;
  std::uint32_t tap = first, channel = params.channels.split(tap);
  std::uint32_t row = corner.at[1] + tap * height.dilation;
  const std::int64_t step = params.from_step >> 3, tap_step = height.dilation * (height.step >> 3);
  const std::int64_t jump = tap_step - (params.channels.value - 1) * step;
  const char* from = params.from + ((bit >> 3) + tap * tap_step + channel * step);
  Element elements[sizeof(Chunk) / sizeof(Element)];
  KS_UNROLL
  for (int at = 0; at < int(sizeof(Chunk) / sizeof(Element)); ++at) {
    const bool inside = at < left && row < std::uint32_t(height.extent);
    elements[at] = inside ? *reinterpret_cast<const Element*>(from) : 0;
    const bool ends_tap = ++channel == params.channels.value;
    from += ends_tap ? jump : step;
    row += ends_tap ? height.dilation : 0;
    channel = ends_tap ? 0 : channel;
  }
  Chunk chunk;
  memcpy(&chunk, elements, sizeof chunk);
  return chunk;
}

// Loads the `count` elements of an output row from `first` on. `bit` is the offset of the window's
// corner. What lies outside the input, or after the last tap, is zero.
KS_DEVICE Chunk load_chunk(const CopyParams& params, std::int64_t bit, Point corner, int first,
                           int count) {
  if (params.loads_stacks) {
    return params.to_bits == 8 ? load_stack<std::uint8_t>(params, bit, corner, first)
                               : load_stack<std::uint16_t>(params, bit, corner, first);
  }
  std::uint32_t tap = first, channel = params.channels.split(tap);
  std::int64_t at = 0;
  bool inside = false;
  const auto start_tap = [&] {
    const Point reach = params.window.reach(tap);
    inside = tap++ < params.taps && params.window.covers(corner, reach);
    at = bit + params.window.offset(reach) + channel * params.from_step;
  };
  start_tap();
  Chunk chunk = {};
  const int left = inside ? params.channels.value - channel : 0;
  if (params.loads_chunks && left >= count)
    return *reinterpret_cast<const Chunk*>(params.from + (at >> 3));
  const bool is_in_one_tap = channel + count <= params.channels.value || tap >= params.taps;
  if (is_in_one_tap && params.from_bits == params.to_bits && params.to_bits >= 8) {
    const mm::Chunk gathered =
        mm::gather(params.to_bits, params.from + (at >> 3), params.from_step >> 3, left);
    memcpy(&chunk, &gathered, sizeof chunk);
    return chunk;
  }
  KS_NO_UNROLL
  for (int element = 0; element < count; ++element) {
    chunk.push(inside ? load_element(params, at) : 0, params.to_bits);
    at += params.from_step;
    if (++channel < params.channels.value) continue;
    channel = 0;
    start_tap();
  }
  return chunk;
}

KS_DEVICE void store_split(const CopyParams& params, char* to, const Chunk& chunk) {
  const auto bytes = [&](int which) {
    return uint2{__byte_perm(chunk.low, chunk.low >> 32, which),
                 __byte_perm(chunk.high, chunk.high >> 32, which)};
  };
  *reinterpret_cast<uint2*>(to) = bytes(0x7531);
  *reinterpret_cast<uint2*>(to + params.plane_step) = bytes(0x6420);
}

// Stores a chunk one element at a time, for any stride. Nibbles are stored in pairs.
KS_DEVICE void store_elements(const CopyParams& params, char* to, Chunk chunk, int count) {
  const int bits = max(params.to_bits, 8);
  KS_NO_UNROLL
  for (int done = 0; done < count * params.to_bits; done += bits, to += params.to_step) {
    if (params.plane_step != 0) {
      to[0] = chunk.low >> 8;
      to[params.plane_step] = chunk.low;
    } else if (bits == 8) {
      *to = chunk.low;
    } else if (bits == 16) {
      *reinterpret_cast<std::uint16_t*>(to) = chunk.low;
    } else if (bits == 32) {
      *reinterpret_cast<std::uint32_t*>(to) = chunk.low;
    } else {
      *reinterpret_cast<std::uint64_t*>(to) = chunk.low;
    }
    chunk.push(0, bits);
  }
}

KS_DEVICE void copy_rows(const CopyParams& params) {
  std::uint32_t number = blockIdx.x * kCopyThreads + threadIdx.x;
  if (number >= params.threads) return;
  const Axis* axes = params.window.axes;
  Point corner = {{-axes[0].padding, -axes[1].padding, -axes[2].padding}};
  std::int64_t bit = params.first_bit;
  char* to = params.to;
  int first = 0;
  KS_NO_UNROLL
  for (int place = 0; place < params.digit_count; ++place) {
    const Digit& digit = params.digits[place];
    const int steps = digit.size.split(number);
    first += steps * digit.elements;
    KS_UNROLL
    for (int axis = 0; axis < 3; ++axis) corner.at[axis] += steps * digit.corner.at[axis];
    bit += steps * digit.from_bits;
    to += steps * digit.to_bytes;
  }
  const int count = 128 >> (31 - __clz(params.to_bits)), left = params.length - first;
  if (left <= 0) return;
  const Chunk chunk = load_chunk(params, bit, corner, first, count);
  if (!params.stores_chunks || left < count)
    return store_elements(params, to, chunk, min(left, count));
  if (params.plane_step != 0) return store_split(params, to, chunk);
  *reinterpret_cast<Chunk*>(to) = chunk;
}

}  // namespace ks::cv

namespace ks {

template <int Threads>
__global__ void __launch_bounds__(Threads)
    conv_copy(const __grid_constant__ cv::CopyParams params) {
  cv::copy_rows(params);
}

}  // namespace ks
