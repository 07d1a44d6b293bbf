// The kernel for depthwise convolutions and tiny groups, which would leave a tile almost empty.
// A thread sums a run of neighbouring output channels at one position.
#pragma once

#include "../gemm/epilogue.cuh"
#include "parts.cuh"

namespace ks::cv {

template <class T>
struct alignas(sizeof(T) == 1 ? 8 : 16) Run {
  T elements[kDirectColumns];
};

// Stands in for an `mm::Fragment`.
struct RunPlace {
  static constexpr int kBlocks = 1;
  static constexpr int kRows = 1;
  static constexpr int kColumns = kDirectColumns;

  int batch;
  int own_row;
  int first_column;

  KS_DEVICE int row(int) const { return own_row; }
  KS_DEVICE int column(int index) const { return first_column + index; }

  template <class T>
  static KS_DEVICE T& cell(T (&cells)[1][kColumns], int, int column) {
    return cells[0][column];
  }
};

// Calls `work` with the offsets in A and B of each channel of each tap that is inside the input.
template <class Work>
KS_DEVICE void for_each_term(const Params& params, const mm::Tile& tile, Work work) {
  std::uint32_t image = tile.row;
  const Point corner = params.window.corner(image);
  const std::int64_t origin = image * params.a.pitch + params.window.offset(corner);
  KS_NO_UNROLL
  for (int tap = tile.first_slice; tap < tile.first_slice + tile.slices; ++tap) {
    const Point reach = params.window.reach(tap);
    if (!params.window.covers(corner, reach)) continue;
    std::int64_t a = origin + params.window.offset(reach), b = tap * params.tap_step;
    KS_NO_UNROLL
    for (int channel = 0; channel < params.direct.channels; ++channel) {
      work(a, b);
      a += params.direct.a_channel_step;
      b += params.direct.b_channel_step;
    }
  }
}

template <class Types>
KS_DEVICE void sum_run(const Params& params, const mm::Tile& tile,
                       typename Types::Sum (&sums)[kDirectColumns]) {
  using A = typename Types::ElementA;
  using B = typename Types::ElementB;
  using Sum = typename Types::Sum;
  const auto add = [&](const Run<A> inputs, std::int64_t b) {
    const auto weights =
        *reinterpret_cast<const Run<B>*>(params.b.data + b + tile.column * sizeof(B));
    KS_UNROLL
    for (int at = 0; at < kDirectColumns; ++at) {
      sums[at] = mm::multiply_add(Sum(inputs.elements[at]), Sum(weights.elements[at]), sums[at]);
    }
  };
  if (params.direct.loads_runs) {
    return for_each_term(params, tile, [&](std::int64_t a, std::int64_t b) {
      add(*reinterpret_cast<const Run<A>*>(params.a.data + a + tile.column * sizeof(A)), b);
    });
  }
  const char* groups[kDirectColumns];
  KS_UNROLL
  for (int at = 0; at < kDirectColumns; ++at) {
    std::uint32_t group = min(tile.column + at, params.epilogue.n - 1);
    params.direct.columns_per_group.split(group);
    groups[at] = params.a.data + group * params.a.batch_stride;
  }
  for_each_term(params, tile, [&](std::int64_t a, std::int64_t b) {
    Run<A> inputs;
    KS_UNROLL
    for (int at = 0; at < kDirectColumns; ++at)
      inputs.elements[at] = *reinterpret_cast<const A*>(groups[at] + a);
    add(inputs, b);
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
  const int column = params.direct.runs.split(row) * kDirectColumns;
  if (row >= std::uint32_t(params.epilogue.m)) return;
  const mm::Tile tile = PartialSums::locate(params, blockIdx.x, part, row, column);
  typename Types::Sum sums[1][kDirectColumns] = {};
  typename Types::Value values[1][kDirectColumns];
  sum_run<Types>(params, tile, sums[0]);
  if (!PartialSums::settle<kDirectThreads>(params, tile, threadIdx.x, sums)) return;
  const RunPlace place{0, tile.row, column};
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
