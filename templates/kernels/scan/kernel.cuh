// The scan kernel. It reads and writes each element once, whatever the shape; see params.h.
#pragma once

#include "../common/look_back/chain.cuh"
#include "../common/look_back/ops.cuh"
#include "tile.cuh"

namespace ks::scanning {

// Gives as many blocks as a multiprocessor's shared memory holds. As a launch bound, this keeps
// registers from being what limits occupancy.
constexpr int resident_blocks([[maybe_unused]] int value_bytes) {
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ / 100 == 10
  return value_bytes <= 4 ? 6 : value_bytes <= 8 ? 5 : 4;
#else
  return 2;
#endif
}

// Replaces the tile's cells with their scan, and writes the totals. A thread takes a run of rows in
// one column: it sums the run, learns the sum of what precedes it, and then goes over the run
// again.
template <class Op, class Out, class Value>
KS_DEVICE void scan_cells(const Params& params, const Tile& tile, Out* cells,
                          Exchange<Value>& exchange) {
  const int run = params.run.value;
  const bool is_chained = params.chain.length > 1;
  std::uint32_t group = threadIdx.x;
  const int column = params.width.split(group), width = params.width.value;
  const Lane lane{column, static_cast<int>(group), width, params.groups};
  // Here rows are counted in the order of the scan, which may be reversed.
  const int rows = tile.rows_of(params, column), first = lane.group * run;
  const int count = rows - first < run ? rows - first : run;
  const int step = params.reverse ? -width : width;
  const int start = (params.reverse ? rows - 1 - first : first) * width + column;

  // Only the segment that is open at the end of the run matters to later threads.
  std::uint32_t last = first + run - 1;
  const int open = params.segment.split(last) + 1;
  Value value = Op::identity();
  KS_UNROLL_BY(4)
  for (int row = open < run ? run - open : 0; row < count; ++row) {
    value = Op{}(value, static_cast<Value>(cells[start + row * step]));
  }
  std::uint32_t reach = open - 1;
  params.run.split(reach);
  const Value* sums = scan_groups<Op>(value, reach, params.segment_groups, width, exchange);

  std::uint32_t segment = first;
  const int done = params.segment.split(segment);
  value = done > 0 ? sums[threadIdx.x - width] : Op::identity();
  if (is_chained) {
    const Value own = sums[(lane.groups - 1) * width + column];
    value = Op{}(look_back<Op>(params.chain, tile.chain, tile.position, lane, own, true, exchange),
                 value);
  }

  const Operand& totals = params.operands[kTotal];
  const bool has_totals =
      totals.access != Access::kNone && (!is_chained || tile.position + 1 == params.chain.length);
  const int length = is_chained ? rows : params.segment.value;
  int ending = length - done - 1;
  // Gives the sum up to and with the cell.
  const auto scan_cell = [&](int row, Out cell) {
    const Value next = Op{}(value, static_cast<Value>(cell));
    cells[start + row * step] = static_cast<Out>(params.exclusive ? value : next);
    value = row == ending ? Op::identity() : next;
    ending += row == ending ? length : 0;
    return next;
  };
  // A branch or a late load for each row would take most of a small tensor's time. So rows go in
  // batches, unless there are totals to write.
  constexpr int kBatch = 4;
  int row = 0;
  KS_NO_UNROLL
  for (; !has_totals && row + kBatch <= count; row += kBatch) {
    Out batch[kBatch];
    KS_UNROLL
    for (int at = 0; at < kBatch; ++at) batch[at] = cells[start + (row + at) * step];
    KS_UNROLL
    for (int at = 0; at < kBatch; ++at) scan_cell(row + at, batch[at]);
  }
  KS_NO_UNROLL
  for (; row < count; ++row) {
    const bool has_total = has_totals && row == ending;
    const Value sum = scan_cell(row, cells[start + row * step]);
    if (!has_total) continue;
    segment = params.reverse ? rows - 1 - first - row : first + row;
    params.segment.split(segment);
    *reinterpret_cast<Out*>(tile.data[kTotal] + column * totals.column_stride +
                            segment * totals.segment_gap) = static_cast<Out>(sum);
  }
}

}  // namespace ks::scanning

namespace ks {

template <class Op, class In>
__global__ void __launch_bounds__(scanning::kThreads,
                                  scanning::resident_blocks(sizeof(typename Op::Value)))
    scan(const scanning::Params params) {
  using namespace scanning;
  using Out = ew::Stored<typename Op::Element>;
  constexpr int kCells = kThreads * run_length(sizeof(Out));
  __shared__ Vector storage[kCells * sizeof(Out) / kVectorBytes + 1];
  __shared__ Exchange<typename Op::Value> exchange;

  const Tile tile = locate(params);
  const int skew = skew_of(params, tile);
  Out* const cells = reinterpret_cast<Out*>(reinterpret_cast<char*>(storage) + skew);
  // If the scanned axis is empty, only the totals are written, and each is the identity.
  const bool is_empty = params.operands[kIn].access == Access::kNone;
  if (!begin_chains(params.chain)) return;
  if (is_empty) {
    KS_NO_UNROLL
    for (int at = threadIdx.x; at < kCells; at += kThreads) {
      cells[at] = static_cast<Out>(Op::identity());
    }
  } else {
    // Elements that already have the output's dtype go into the cells as they are.
    load<std::conditional_t<std::is_same_v<In, typename Op::Element>, Out, In>>(params, tile, cells,
                                                                                skew);
  }
  finish_loads();
  scan_cells<Op>(params, tile, cells, exchange);
  __syncthreads();
  if (!is_empty) store(params, tile, cells, skew);
}

}  // namespace ks
