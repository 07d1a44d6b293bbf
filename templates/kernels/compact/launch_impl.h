// The definitions behind launch.h. One object of a library includes this.
#pragma once

#include <algorithm>

#include "../common/elements/scalar.h"
#include "check.h"
#include "params.h"

namespace ks::compaction {
namespace {

struct Work {
  Region out, indices, count, x, by;
  Params params;
  scanning::Grid grid;
};

// The axes `first` to `end` of `x` make the items. `input` is broadcast to the first `end`.
Items items_of(const Region& input, int input_rank, const Region& x, int first, int end) {
  Items items{input.data, first > 0 ? input.strides[0] : 0, 0, {}, {}};
  std::int64_t extents[kMaxRank] = {1};
  for (int axis = end - 1; input.data != nullptr && axis >= first; --axis) {
    const int own = axis - (end - input_rank), inner = items.rank - 1;
    const std::int64_t stride = own >= 0 ? input.strides[own] : 0;
    if (x.extents[axis] <= 1) continue;
    if (inner >= 0 && stride == items.strides[inner] * extents[inner]) {
      extents[inner] *= x.extents[axis];
    } else {
      extents[items.rank] = x.extents[axis];
      items.strides[items.rank++] = stride;
    }
  }
  items.rank = std::max(items.rank, 1);
  for (int axis = 0; axis + 1 < items.rank; ++axis) {
    items.extents[axis] = WideDivisor::of(extents[axis]);
  }
  return items;
}

// `output` is [batch,] rows [, columns].
Table table_of(const Region& output, bool has_batch) {
  if (output.data == nullptr) return {};
  const int rows = has_batch ? 1 : 0;
  const std::int64_t columns = output.rank > rows + 1 ? output.extents[rows + 1] : 1;
  const int places = std::min<std::int64_t>(columns, kThreads);
  return {output.data,
          has_batch ? output.strides[0] : 0,
          output.strides[rows],
          output.strides[rows + 1],
          columns,
          Divisor::of(places),
          kThreads / places};
}

// Every bit of an element, but for the signs of floats: -0.0 is zero.
void mask_signs(ks_dtype dtype, std::uint64_t* mask) {
  const bool is_complex = dtype == KS_CF32 || dtype == KS_CF64;
  const bool is_real = dtype == KS_F16 || dtype == KS_BF16 || dtype == KS_F32 || dtype == KS_F64;
  const int part_bits = size_of(dtype) * (is_complex ? 4 : 8);
  mask[0] = mask[1] = ~std::uint64_t{0};
  for (int sign = part_bits - 1; (is_real || is_complex) && sign < 128; sign += part_bits) {
    mask[sign / 64] ^= std::uint64_t{1} << sign % 64;
  }
}

ks_status bind_operand(const Call& call, Detail op, Params& params) {
  const ks_dtype dtype = call.x.tensor->dtype;
  if (op != kValid) {
    mask_signs(op == kSelect ? KS_BOOL : dtype, params.operand);
    return KS_OK;
  }
  ew::Number number{};
  ew::ScalarBits bits{};
  KS_TRY(ew::read_scalar(call.threshold, &number));
  KS_TRY(ew::encode_scalar(call.threshold.name, number, dtype, false, true, &bits));
  std::memcpy(params.operand, &bits, sizeof params.operand);
  return KS_OK;
}

ks_status bind_regions(const Call& call, const Device& device, Work& work) {
  KS_TRY(bind_region(call.out, device, work.out));
  KS_TRY(bind_region(call.indices, device, work.indices));
  KS_TRY(bind_region(call.count, device, work.count));
  KS_TRY(bind_region(call.x, device, work.x));
  KS_TRY(bind_region(call.by, device, work.by));
  KS_TRY(check_apart(work.out, {&work.x, &work.by, &work.indices, &work.count}));
  KS_TRY(check_apart(work.indices, {&work.x, &work.by, &work.count}));
  return check_apart(work.count, {&work.x, &work.by});
}

// `work` starts zeroed.
ks_status plan(const Call& call, const Device& device, Detail op, Work& work) {
  Params& params = work.params;
  KS_TRY(check_arguments(call, op, &params.capacity));
  KS_TRY(bind_operand(call, op, params));
  KS_TRY(bind_regions(call, device, work));
  if (work.count.data == nullptr) return KS_OK;

  const Region& x = work.x;
  const bool has_batch = op == kValid;
  const int first = has_batch ? 1 : 0, end = has_batch ? 2 : x.rank;
  params.items = 1;
  for (int axis = end - 1; axis >= first; --axis) {
    if (op == kArgwhere && x.data != nullptr) {
      params.inner[axis] = WideDivisor::of(params.items);
      params.extents[axis] = WideDivisor::of(x.extents[axis]);
    }
    params.items *= x.extents[axis];
  }
  const Region& tested = call.by.tensor != nullptr ? work.by : x;
  params.tested = items_of(tested, tested.rank, x, first, end);
  params.count = work.count.data;
  params.count_stride = work.count.strides[0];
  params.pads = has_batch;
  params.coordinates = table_of(op == kArgwhere ? work.out : work.indices, has_batch);
  if (op != kArgwhere) {
    params.rows = table_of(work.out, has_batch);
    params.source = items_of(x, end, x, first, end);
    params.source_column_stride = has_batch ? x.strides[2] : 0;
    params.element_bytes = x.size;
  }

  // With no items, a tile still writes the count.
  const std::int64_t tiles = std::max<std::int64_t>(ceil_div(params.items, kTileItems), 1);
  params.chain = scanning::plan_chain(tiles, 1, sizeof params.items);
  KS_TRY(scanning::plan_grid(tiles * (has_batch ? x.extents[0] : 1), params.chain, work.grid));
  params.tiles = Divisor::of(tiles);
  return KS_OK;
}

ks_status check_descriptions(const Call& call) {
  for (const Argument optional : {call.out, call.indices, call.by, call.threshold}) {
    if (optional.tensor != nullptr) KS_TRY(check_description(optional, kMaxRank));
  }
  return check_description(call.x, kMaxRank);
}

}  // namespace

ks_status check_call(const Call& call) {
  KS_TRY(check_descriptions(call));
  return check_description(call.count, kMaxRank);
}

ks_status outputs(const Call& call, OutputQuery& query) {
  KS_TRY(check_descriptions(call));
  KS_TRY(query.choose_dtype(call.x.tensor->dtype));
  query.outputs[0].dtype = 0;
  const auto is_asked = [&](const char* name) {
    return std::strcmp(name, label(query.keys[0])) == 0;
  };
  const auto op = static_cast<Detail>(std::find_if(kNames, std::end(kNames), is_asked) - kNames);
  KS_TRY(check_inputs(call, op));
  compact_shapes(call, op, query.formulas, query.outputs);
  return KS_OK;
}

ks_status workspace(const Call& call, const Choice& choice, Detail op, std::size_t* bytes) {
  Work work{};
  KS_TRY(plan(call, choice.device, op, work));
  *bytes = work.grid.workspace_bytes;
  return KS_OK;
}

ks_status launch(const Call& call, const Choice& choice, Detail op, Workspace workspace,
                 ks_stream stream) {
  Work work{};
  KS_TRY(plan(call, choice.device, op, work));
  return scanning::launch_chains(choice, work.grid, &work.params, work.params.chain, workspace,
                                 {&work.out, &work.indices, &work.count, &work.x, &work.by},
                                 stream);
}

}  // namespace ks::compaction
