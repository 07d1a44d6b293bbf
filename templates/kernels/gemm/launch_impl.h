// The definitions behind launch.h. One object of a library includes this.
#pragma once

#include "../common/product/grid.h"
#include "../common/product/tensor_map.h"
#include "launch.h"
#include "pack_launch.h"
#include "select.h"

namespace ks::mm {
namespace {

__thread std::int32_t forced_tile;

struct Work {
  Problem problem;
  Params params;
  Rows loaded[2];
  PackParams copies;
  PackParams counts;
  Job job;
  Division division{};
  std::size_t workspace_bytes;

  // Until the workspace is known to be large enough, its parts are only offsets.
  char* reserve(void* workspace, std::int64_t bytes) {
    const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(workspace) + workspace_bytes;
    workspace_bytes += round_up(bytes, kBufferAlignment);
    return reinterpret_cast<char*>(start);
  }
};

ks_status plan_operand(int side, const Detail& detail, void* workspace, Work& work) {
  const Rows given = as_loaded(work.problem.operands[side], detail.sides[side]);
  Rows& rows = work.loaded[side] = given;
  if (needs_copy(work.problem.operands[side], detail, side)) {
    rows.bits = rows.step = detail.bits;
    const std::int64_t pitch = padded_pitch(rows.row_bytes());
    rows.row_stride = pitch * 8;
    rows.batch_stride = rows.batches > 1 ? rows.count * rows.row_stride : 0;
    rows.data = work.reserve(workspace, rows.batches * rows.count * pitch);
    KS_TRY(plan_copy(given, rows, work.copies.jobs[side]));
  }
  (side == 0 ? work.params.a : work.params.b) = rows.operand();
  if (!(detail.traits & kXor)) return KS_OK;
  char* const counts = work.reserve(workspace, rows.batches * rows.count * 4);
  Epilogue& epilogue = work.params.epilogue;
  (side == 0 ? epilogue.row_counts : epilogue.column_counts) = {
      counts, rows.batches > 1 ? rows.count * 4 : 0, side == 0 ? 4 : 0, side == 0 ? 0 : 4};
  return plan_count(rows, counts, work.counts.jobs[side]);
}

// Parts only make a call faster, so a workspace that has no room for them gets none.
ks_status choose_division(const Detail& detail, int multiprocessors, Workspace workspace,
                          Work& work) {
  Division& division = work.division;
  Job& job = work.job = job_of(work.problem, detail, multiprocessors);
  // A benchmark may have chosen already.
  if (division.parts == 0) division = divide(job, detail).division;
  const double bytes = division.parts * part_bytes(job, detail, division.spread);
  if (division.parts > 1 && work.workspace_bytes + bytes > workspace.bytes) {
    job.room = 0;
    division = divide(job, detail).division;
  }
  if (division.parts > 1) work.params.parts.sums = work.reserve(workspace.data, bytes);
  return plan_division(job, detail, division, work.params);
}

// `work` starts zeroed, and has no tiles if there is nothing to do.
ks_status plan(const Call& call, const Device& device, const Detail& detail, Workspace workspace,
               Work& work) {
  KS_TRY(bind_operands(call, device, work.problem));
  KS_TRY(bind_epilogue(call, detail.value, device, work.problem, work.params.epilogue));
  if (work.problem.result.is_empty()) return KS_OK;
  work.params.slices = slices_of(work.problem, detail);
  work.params.k_bytes = ceil_div(work.problem.operands[0].length * detail.bits, 8);
  for (int side = 0; side < 2 && work.params.slices > 0; ++side) {
    KS_TRY(plan_operand(side, detail, workspace.data, work));
  }
  return choose_division(detail, count_multiprocessors(device), workspace, work);
}

ks_status encode_maps(const Detail& detail, Work& work) {
  Params& params = work.params;
  const bool rounds = detail.traits & kTf32;
  const Spread& spread = work.division.spread;
  for (int side = 0; side < 2 && params.slices > 0; ++side) {
    const Rows& rows = work.loaded[side];
    TensorMap* const maps = side == 0 ? params.a_maps : params.b_maps;
    const bool is_along_k = (params.transposed >> side & 1) == 0;
    const int box = !is_along_k ? kTransposedRows
                    : side == 0 ? detail.m
                                : spread.width / spread.pairs;
    const int rest = is_along_k ? rows.count % box : 0;
    params.encoded_maps |= ((rest != rows.count) | (rest != 0) << 1) << 2 * side;
    if (rest != rows.count) KS_TRY(encode(rows, rounds ? 4 : 1, rounds, box, maps[0]));
    if (rest != 0) KS_TRY(encode(rows, rounds ? 4 : 1, rounds, rest, maps[1]));
  }
  return encode_result(work.problem.result, spread.width, params);
}

// `work` starts zeroed, but for a benchmark's own division.
ks_status run(const Call& call, const Choice& choice, const Detail& detail, const Instance* packer,
              Workspace workspace, Work& work, ks_stream stream) {
  KS_TRY(plan(call, choice.device, detail, {workspace.data, workspace.data ? workspace.bytes : 0},
              work));
  if (work.params.schedule.tiles == 0) return KS_OK;
  KS_TRY(work.problem.check_workspace(workspace, work.workspace_bytes));
  KS_TRY(load_kernel(choice, detail));
  if (detail.traits & kHopper) KS_TRY(encode_maps(detail, work));
  KS_TRY(launch_jobs(packer, choice.device, work.copies, stream));
  KS_TRY(launch_jobs(packer, choice.device, work.counts, stream));
  KS_TRY(launch_tiles(choice, detail, work.params, work.division.spread, stream));
  if (work.division.parts == 1) return KS_OK;
  return add_parts(choice, detail, work.job, work.division, work.params, stream);
}

}  // namespace

ks_status select(const Table& table, const Detail* details, const Call& call, std::int64_t* keys,
                 bool is_stage) {
  KS_TRY(check_call(call));
  const Device device = current_device();
  Problem problem{};
  KS_TRY(bind_operands(call, device, problem));
  return choose_keys(table, details, call, problem, device, is_stage ? 0 : forced_tile, keys);
}

ks_status outputs(const Call& call, OutputQuery& query) {
  for (const Argument operand : {call.a, call.b})
    KS_TRY(check_description(operand, Region::kMaxRank));
  KS_TRY(check_operands(call));
  KS_TRY(product_shape(call, query.formulas, query.outputs[0]));
  const ks_dtype a = call.a.tensor->dtype, b = is_split(call) ? KS_I16 : call.b.tensor->dtype;
  std::int64_t asked[] = {call.op, call.activation, a, b, 0, code_of("any"), code_of("any")};
  // The last two keys are the layouts, which do not affect the output.
  return choose_output("a GEMM", call, asked, std::size(asked) - 2, {KS_E4M3, KS_B1}, query);
}

ks_status force_tile(std::int32_t code) {
  forced_tile = code;
  return KS_OK;
}

ks_status workspace(const Call& call, const Choice& choice, const Detail& detail,
                    std::size_t* bytes, double* cycles) {
  Work work{};
  KS_TRY(plan(call, choice.device, detail, {nullptr, SIZE_MAX}, work));
  *bytes = work.workspace_bytes;
  if (cycles != nullptr)
    *cycles = kLaunchCycles + estimate(work.problem, detail, count_multiprocessors(choice.device));
  return KS_OK;
}

ks_status launch(const Call& call, const Choice& choice, const Detail& detail,
                 const Instance* packer, Workspace workspace, ks_stream stream) {
  Work work{};
  return run(call, choice, detail, packer, workspace, work, stream);
}

void note_sizes(const Call& call, Sizes& sizes) {
  const ks_tensor &out = *call.out.tensor, &a = *call.a.tensor;
  const std::int64_t batch = out.ndim == 3 ? out.shape[0] : 1, m = out.shape[out.ndim - 2],
                     n = out.shape[out.ndim - 1], k = a.shape[a.ndim - 1];
  if (batch != 1) sizes.integer("batch", batch);
  sizes.integer("m", m);
  sizes.integer("n", n);
  sizes.integer("k", k);
  sizes.is_problem &= std::min({batch, m, n, k}) > 0;
}

ks_status pack(const Instance* packer, Argument out, Argument x, ks_stream stream) {
  const Device device = current_device();
  PackParams params{};
  KS_TRY(plan_pack(out, x, device, params.jobs[0]));
  KS_TRY(check_built(packer, device));
  return launch_jobs(packer, device, params, stream);
}

}  // namespace ks::mm
