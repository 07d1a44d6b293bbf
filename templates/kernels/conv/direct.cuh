// The kernel for depthwise convolutions and tiny groups, which would leave a tile almost empty.
// A thread sums a run of neighbouring output channels at one position.
#pragma once

#include "../common/correlation/params.h"
#include "../common/product/epilogue.cuh"
#include "../common/product/parts.cuh"
#include "../early_start.cuh"

namespace ks::cv {

template <class T>
struct alignas(sizeof(T) == 1 ? 8 : 16) Run {
  T elements[kDirectColumns];
};

using RunPlace = mm::RowPart<kDirectColumns>;

// Calls `work` with each tap's addresses in A and B, and with whether the tap is inside the input.
// A tap over the padding is left out only if `SkipsPadding` is set.
template <bool SkipsPadding, class Work>
KS_DEVICE void for_each_tap(const Params& params, const mm::Tile& tile, const char* inputs,
                            const char* weights, Work work) {
  std::uint32_t image = tile.row;
  const Point corner = params.window.corner(image);
  const std::int64_t origin = image * params.a.pitch + params.window.offset(corner);
  const Axis& width = params.window.axes[0];
  const int end = tile.first_slice + tile.slices;
  // The taps go a line at a time, since within a line only the position along the width changes.
  KS_NO_UNROLL
  for (int tap = tile.first_slice; tap < end;) {
    std::uint32_t line = tap;
    width.taps.split(line);
    const int line_end = min(int((line + 1) * width.taps.value), end);
    const Point reach = params.window.reach(tap);
    const std::uint32_t extent = params.window.covers(corner, reach, 1) ? width.extent : 0;
    std::uint32_t position = corner.at[0] + reach.at[0];
    const char* a = inputs + origin + params.window.offset(reach);
    const char* b = weights + tap * params.tap_step;
    KS_NO_UNROLL
    for (; tap < line_end;
         ++tap, position += width.dilation, a += params.direct.a_tap_step, b += params.tap_step) {
      if (!SkipsPadding || position < extent) work(a, b, position < extent);
    }
  }
}

template <class Types>
KS_DEVICE void sum_run(const Params& params, const mm::Tile& tile,
                       typename Types::Sum (&sums)[kDirectColumns]) {
  using A = typename Types::ElementA;
  using B = typename Types::ElementB;
  using Sum = typename Types::Sum;
  const auto add = [&](const Run<A> inputs, const Run<B> weights) {
    KS_UNROLL
    for (int at = 0; at < kDirectColumns; ++at) {
      sums[at] = mm::multiply_add(Sum(inputs.elements[at]), Sum(weights.elements[at]), sums[at]);
    }
  };
  const Direct& direct = params.direct;
  const char* const weights = params.b.data + tile.column * sizeof(B);
  // The tiled kernels multiply the padding's zeros, which gives NaN with an infinite weight, so
  // this kernel must too. Only for integers does skipping them give the same result.
  constexpr bool kSkips = std::is_integral_v<Sum>;
  const auto for_each_term = [&](const char* inputs, auto work) {
    if (direct.channels == 1) return for_each_tap<kSkips>(params, tile, inputs, weights, work);
    for_each_tap<kSkips>(
        params, tile, inputs, weights, [&](const char* a, const char* b, bool inside) {
          KS_NO_UNROLL
          for (int channel = 0; channel < direct.channels; ++channel)
            work(a + channel * direct.a_channel_step, b + channel * direct.b_channel_step, inside);
        });
  };
  if (direct.loads_runs) {
    return for_each_term(params.a.data + tile.column * sizeof(A),
                         [&](const char* a, const char* b, bool inside) {
                           Run<A> inputs = {};
                           if (inside) inputs = *reinterpret_cast<const Run<A>*>(a);
                           add(inputs, *reinterpret_cast<const Run<B>*>(b));
                         });
  }
  std::int64_t groups[kDirectColumns];
  KS_UNROLL
  for (int at = 0; at < kDirectColumns; ++at) {
    std::uint32_t group = min(tile.column + at, params.epilogue.n - 1);
    direct.columns_per_group.split(group);
    groups[at] = group * params.a.batch_stride;
  }
  for_each_term(params.a.data, [&](const char* a, const char* b, bool inside) {
    Run<A> inputs = {};
    if (inside) {
      KS_UNROLL
      for (int at = 0; at < kDirectColumns; ++at)
        inputs.elements[at] = *reinterpret_cast<const A*>(a + groups[at]);
    }
    if (direct.has_padded_weights) return add(inputs, *reinterpret_cast<const Run<B>*>(b));
    Run<B> own = {};
    KS_UNROLL
    for (int at = 0; at < kDirectColumns; ++at) {
      if (tile.column + at < params.epilogue.n)
        own.elements[at] = reinterpret_cast<const B*>(b)[at];
    }
    add(inputs, own);
  });
}

template <class Out, class Value>
KS_DEVICE void store_run(const Params& params, const RunPlace& place,
                         const Value (&values)[kDirectColumns]) {
  const mm::Matrix& out = params.epilogue.out;
  Run<Out> run;
  KS_UNROLL
  for (int at = 0; at < kDirectColumns; at += 2) {
    const mm::Pair<Out> pair = mm::narrow<Out>(values[at], values[at + 1]);
    run.elements[at] = pair.first;
    run.elements[at + 1] = pair.second;
  }
  char* const to =
      out.data + place.own_row * out.row_stride + place.first_column * out.column_stride;
  if (params.direct.stores_runs) {
    *reinterpret_cast<Run<Out>*>(to) = run;
    return;
  }
  KS_UNROLL
  for (int at = 0; at < kDirectColumns; ++at) {
    if (place.column(at) < params.epilogue.n)
      *reinterpret_cast<Out*>(to + at * out.column_stride) = run.elements[at];
  }
}

template <class Types>
KS_DEVICE void convolve_directly(const Params& params) {
  std::uint32_t part = blockIdx.x;
  std::uint32_t row = params.schedule.per_batch.split(part) * kDirectThreads + threadIdx.x;
  const int run = params.direct.runs.split(row);
  if (row >= std::uint32_t(params.epilogue.m)) return;
  const mm::Tile tile = mm::Tile::locate(params, blockIdx.x, part, row, run, kDirectColumns);
  await_previous_kernel();
  typename Types::Sum sums[1][kDirectColumns] = {};
  typename Types::Value values[1][kDirectColumns];
  sum_run<Types>(params, tile, sums[0]);
  if (!mm::combine_parts<kDirectThreads / 32>(params.parts, tile, threadIdx.x / 32, sums)) return;
  const RunPlace place{0, tile.row, tile.column};
  mm::finish<Types>(params.epilogue, place, sums, values);
  store_run<typename Types::Output>(params, place, values[0]);
}

}  // namespace ks::cv

namespace ks {

template <class Types>
__global__ void __launch_bounds__(cv::kDirectThreads)
    conv_direct(const __grid_constant__ cv::Params params) {
  cv::convolve_directly<Types>(params);
}

}  // namespace ks
