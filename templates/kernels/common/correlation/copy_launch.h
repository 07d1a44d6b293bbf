// Plans and launches one copy.
#pragma once

#include <algorithm>

#include "copy_params.h"
#include "view.h"

namespace ks::cv {

// Gives the window of a plain copy. Its stride of 0 keeps the corner still, so that no position
// counts as outside the input.
inline Window single_tap() {
  const Axis axis{Divisor::of(1), Divisor::of(1), 1, 0, 0, 0, 0};
  return {{axis, axis, axis}};
}

// Decides which chunk each thread copies, by filling in the digits of a thread's number. Threads go
// first along the axis on which the source is densest, so that their loads coalesce. Digits that
// step as one are joined, which saves the kernel a division.
inline ks_status spread_threads(const View& from, const View& to, CopyParams& params) {
  struct Place {
    std::int64_t size, distance;
    Digit digit;
  };
  const int count = 128 / params.to_bits;
  const std::int64_t chunks = ceil_div(params.length, count),
                     chunk_bytes = params.to_step * std::min(count, 16);
  const std::int64_t along = std::abs(from.strides[kChannel]);
  Place places[kMaxDigits] = {};
  std::int64_t densest = along;
  for (int axis = kGroup; axis < kChannel; ++axis) {
    Digit digit{{}, 0, {}, from.strides[axis], to.strides[axis] / 8};
    if (axis >= kDepth && params.window.axes[kWidth - axis].stride != 0) {
      digit.from_bits *= digit.corner.at[kWidth - axis] = params.window.axes[kWidth - axis].stride;
    }
    places[2 + kWidth - axis] = {to.extents[axis], std::abs(digit.from_bits), digit};
    if (digit.from_bits != 0) densest = std::min(densest, std::abs(digit.from_bits));
  }
  // In a transposition a thread's neighbour writes the next chunk, so that the two fill a 32-byte
  // sector. The rest of that cache line is written soon after.
  constexpr int kChunksPerSector = 2;
  const std::int64_t run =
      densest < along ? std::min<std::int64_t>(chunks, kChunksPerSector) : chunks;
  places[0] = {run, 0, {{}, count, {}, 0, chunk_bytes}};
  places[1] = {ceil_div(chunks, run),
               densest + 1,
               {{}, std::int32_t(run * count), {}, 0, run * chunk_bytes}};
  for (int sorted = 2; sorted < kMaxDigits; ++sorted) {
    for (int at = sorted; at > 1 && places[at].distance < places[at - 1].distance; --at)
      std::swap(places[at], places[at - 1]);
  }

  const auto moves_only_rows = [](const Digit& digit) {
    return (digit.elements | digit.corner.at[0] | digit.corner.at[1] | digit.corner.at[2]) == 0;
  };
  std::int64_t threads = 1;
  for (const Place& place : places) {
    if (place.size == 1) continue;
    if (place.size > (INT32_MAX - kCopyThreads) / threads) {
      return fail(KS_INVALID_SHAPE, "a tensor that must be copied is too large; split the call");
    }
    threads *= place.size;
    Digit* last = params.digit_count > 0 ? &params.digits[params.digit_count - 1] : nullptr;
    if (last != nullptr && moves_only_rows(*last) && moves_only_rows(place.digit) &&
        place.digit.from_bits == last->from_bits * last->size.value &&
        place.digit.to_bytes == last->to_bytes * last->size.value) {
      last->size = Divisor::of(last->size.value * place.size);
    } else {
      (params.digits[params.digit_count++] = place.digit).size = Divisor::of(place.size);
    }
  }
  params.threads = threads;
  return KS_OK;
}

// Plans a copy in which each row of `to` gets the channels of every tap of `window`, whose steps
// are in bits. `from` must not be split, neither view may be empty, and `params` starts zeroed.
inline ks_status plan_copy(const View& from, const View& to, const Window& window,
                           CopyParams& params) {
  params.window = window;
  params.channels = Divisor::of(from.extents[kChannel]);
  params.taps = window.axes[0].taps.value * window.axes[1].taps.value * window.axes[2].taps.value;
  params.length = to.extents[kChannel];
  params.from = from.data;
  params.first_bit = from.first_bit;
  for (const Axis& axis : window.axes) params.first_bit -= axis.padding * axis.step;
  params.from_step = from.strides[kChannel];
  params.from_bits = from.bits;
  params.is_signed = from.is_signed;
  params.to = to.data;
  params.to_step = to.has_dense_rows() ? ceil_div(to.bits, 8) : to.strides[kChannel] / 8;
  params.plane_step = to.plane_stride / 8;
  params.to_bits = to.is_split ? 16 : to.bits;
  params.loads_chunks = from.bits == params.to_bits && from.has_dense_rows() &&
                        from.is_aligned(16) &&
                        (params.taps == 1 || from.extents[kChannel] * from.bits % 128 == 0);
  params.loads_stacks = !params.loads_chunks && from.bits == params.to_bits &&
                        copies_stacks(from.bits) && params.taps > 1 &&
                        params.taps == window.axes[1].taps.value;
  params.stores_chunks = to.has_dense_rows() && to.is_aligned(to.is_split ? 8 : 16);
  return spread_threads(from, to, params);
}

inline ks_status launch_copy(const Instance* copier, CopyParams& params, ks_stream stream) {
  void* arguments[] = {&params};
  const cudaError_t error = cudaLaunchKernel(copier->kernel, ceil_div(params.threads, kCopyThreads),
                                             kCopyThreads, arguments, 0, stream);
  return error == cudaSuccess ? KS_OK : cuda_failure("copying a tensor", error);
}

}  // namespace ks::cv
