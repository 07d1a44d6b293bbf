// The definitions behind launch.h. One object of a library includes this.
#pragma once

#include "launch.h"
#include "tiling.h"

namespace ks::scanning {
namespace {

struct Work {
  Region regions[kRoles];
  Params params;
  Grid grid;
};

// Gives the shapes of `out` and of `total`. A caller's `total` may keep the axis, as an extent
// of 1.
void scan_shapes(const Call& call, int axis, Formulas& formulas, ks_output* shapes) {
  const int rank = call.x.tensor->ndim;
  formulas.add_axes(shapes[0], call.x, 0, rank);
  formulas.add_axes(shapes[1], call.x, 0, axis);
  if (call.total.tensor != nullptr && call.total.tensor->ndim == rank) {
    add_axis(shapes[1], formulas.constant(1));
  }
  formulas.add_axes(shapes[1], call.x, axis + 1, rank);
}

ks_status check_shapes(const Call& call, int axis) {
  Formulas none;
  ks_output shapes[2] = {};
  scan_shapes(call, axis, none, shapes);
  KS_TRY(check_shape(call.out, shapes[0], "the shape of `x`"));
  KS_TRY(check_dtype(call.total, call.out.tensor->dtype));
  return check_shape(call.total, shapes[1], "that of `x`, with the scanned axis left out or 1");
}

ks_status bind_regions(const Call& call, const Device& device, Region* regions) {
  Region &out = regions[kOut], &x = regions[kIn], &total = regions[kTotal];
  KS_TRY(bind_region(call.out, device, out));
  KS_TRY(bind_region(call.x, device, x));
  KS_TRY(bind_region(call.total, device, total));
  KS_TRY(check_apart(out, {&total}));
  if (!out.is_same_view(x) && out.may_overlap(x)) {
    return fail(KS_INVALID_ARGUMENT,
                "`out` overlaps `x` without being the same view; copy one of them first");
  }
  return check_apart(total, {&x});
}

// Every axis but the scanned one, which goes to `along`.
Layout other_axes(const Region* regions, int axis, Axis& along) {
  const Region &x = regions[kIn], &total = regions[kTotal];
  // With nothing else to write, the totals decide the order.
  const bool only_totals = x.data == nullptr;
  Layout lines{kRoles, 0, {regions[kOut].size}, {}, {}};
  for (int role = 0; role < kRoles; ++role) lines.data[role] = regions[role].data;
  for (int at = 0; at < x.rank; ++at) {
    Axis& next = at == axis ? along : lines.axes[lines.rank++];
    const std::int64_t of_total =
        at == axis ? 0 : total.strides[at > axis && total.rank < x.rank ? at - 1 : at];
    next = {std::max<std::int64_t>(x.extents[at], 1),
            {only_totals ? of_total : regions[kOut].strides[at], x.strides[at], of_total}};
  }
  lines.simplify();
  return lines;
}

// `work` starts zeroed.
ks_status plan(const Call& call, const Device& device, Detail detail, Work& work) {
  std::int32_t axis = call.axis;
  KS_TRY(resolve_axis("`axis`", call.x, &axis));
  if ((call.flags & ~(KS_SCAN_EXCLUSIVE | KS_SCAN_REVERSE | KS_SCAN_DETERMINISTIC)) != 0) {
    return fail(KS_INVALID_ARGUMENT, "`flags` is %#x, which is no sum of KS_SCAN_ flags",
                call.flags);
  }
  KS_TRY(check_shapes(call, axis));
  KS_TRY(bind_regions(call, device, work.regions));
  const Region &out = work.regions[kOut], &x = work.regions[kIn], &total = work.regions[kTotal];
  if (x.data == nullptr && total.data == nullptr) return KS_OK;

  Params& params = work.params;
  params.exclusive = (call.flags & KS_SCAN_EXCLUSIVE) != 0;
  params.reverse = (call.flags & KS_SCAN_REVERSE) != 0;
  Axis along{};
  Layout lines = other_axes(work.regions, axis, along);
  if (along.strides[kOut] < 0) {
    params.reverse ^= 1;
    for (const Role role : {kOut, kIn}) {
      lines.data[role] += along.strides[role] * (along.extent - 1);
      along.strides[role] = -along.strides[role];
    }
  }
  const Sheet sheet = choose_axes(lines, along, kThreads * run_length(out.size));
  const Tiling tiling = cut(sheet, out.size, detail.value_bytes, params);
  std::int64_t blocks = 1;
  for (int at = 0; at < tiling.grid_rank; ++at) blocks *= tiling.grid[at].extent;
  KS_TRY(plan_grid(blocks, params.chain, work.grid));

  params.grid_rank = tiling.grid_rank;
  for (int at = 0; at < tiling.grid_rank; ++at) {
    params.grid[at].tiles = Divisor::of(tiling.grid[at].extent);
    std::copy_n(tiling.grid[at].strides, kRoles, params.grid[at].strides);
  }
  for (const Role role : {kOut, kIn, kTotal}) {
    const Region& region = work.regions[role];
    if (region.data == nullptr) continue;
    params.operands[role] = describe(tiling, params, role, lines.data[role], region.size,
                                     role == kIn && call.x.tensor->dtype != call.out.tensor->dtype);
  }
  return KS_OK;
}

}  // namespace

ks_status check_call(const Call& call) {
  KS_TRY(check_description(call.out, kMaxRank));
  if (call.total.tensor != nullptr) KS_TRY(check_description(call.total, kMaxRank));
  return check_description(call.x, kMaxRank);
}

ks_status outputs(const Call& call, OutputQuery& query) {
  std::int32_t axis = call.axis;
  KS_TRY(check_description(call.x, kMaxRank));
  KS_TRY(resolve_axis("`axis`", call.x, &axis));
  scan_shapes(call, axis, query.formulas, query.outputs);
  KS_TRY(query.choose_dtype(call.x.tensor->dtype));
  query.outputs[1].dtype = query.outputs[0].dtype;
  return KS_OK;
}

ks_status workspace(const Call& call, const Choice& choice, Detail detail, std::size_t* bytes) {
  Work work{};
  KS_TRY(plan(call, choice.device, detail, work));
  *bytes = work.grid.workspace_bytes;
  return KS_OK;
}

ks_status launch(const Call& call, const Choice& choice, Detail detail, Workspace workspace,
                 ks_stream stream) {
  Work work{};
  KS_TRY(plan(call, choice.device, detail, work));
  const Region* regions = work.regions;
  return launch_chains(choice, work.grid, &work.params, work.params.chain, workspace,
                       {&regions[kOut], &regions[kIn], &regions[kTotal]}, stream);
}

}  // namespace ks::scanning
