// Plans and launches the copies that prepare operands.
#pragma once

#include <algorithm>

#include "../common/product/launch.h"
#include "../common/product/rows.h"
#include "../early_start.h"
#include "pack_params.h"

namespace ks::mm {

inline PackKind pack_kind(const Rows& from, const Rows& to) {
  if (from.bits == 4 && to.bits == 8 && from.step == 4 && from.is_aligned(8)) {
    return PackKind::kWidenNibbles;
  }
  if (from.bits != to.bits || from.bits < 8) return PackKind::kBits;
  const Rows across = from.transposed();
  const bool has_words = across.has_dense_rows() && across.is_aligned(4) && from.count % 4 == 0;
  return from.bits == 8 && has_words ? PackKind::kTransposeBytes : PackKind::kGather;
}

inline ks_status spread_threads(PackJob& job, std::int64_t run, std::int64_t rows,
                                std::int64_t runs, std::int64_t batches) {
  if (static_cast<double>(run) * rows * runs * batches > INT32_MAX - kPackThreads) {
    return fail(KS_INVALID_SHAPE, "an operand that must be copied is too large; split the call");
  }
  job.threads = run * rows * runs * batches;
  job.run = Divisor::of(run);
  job.rows = Divisor::of(rows);
  job.runs = Divisor::of(runs);
  return KS_OK;
}

// Plans a copy between rows of the same shape, which must not be empty. The rows of `to` must be
// dense, and start at whole bytes.
inline ks_status plan_copy(Rows from, Rows to, PackJob& job) {
  const int padding_bits = to.row_bytes() * 8 - to.length * to.bits;
  if (from.bits < 8 && from.bits == to.bits && from.has_dense_rows() && from.is_aligned(1)) {
    from.length = to.length = to.row_bytes();
    from.bits = to.bits = from.step = 8;
  }
  job = {pack_kind(from, to),
         0,
         from.data,
         to.data,
         from.batch_stride,
         from.row_stride,
         from.step,
         to.batch_stride / 8,
         to.row_stride / 8,
         to.length,
         to.row_bytes(),
         from.bits,
         to.bits,
         from.is_signed,
         0xffu >> padding_bits,
         {},
         {},
         {}};
  const std::int64_t chunks = ceil_div(to.row_bytes(), 16);
  const bool in_fours = job.kind == PackKind::kTransposeBytes;
  // Where the source is denser across rows, threads take only a short run of chunks from each row,
  // so that both the loads and the stores use whole 32-byte sectors. The longer run for transposed
  // bytes was tuned on Hopper.
  constexpr int kShortRunChunks = 2, kByteRunChunks = 4;
  const bool goes_down = from.count > 1 && std::abs(from.row_stride) < std::abs(from.step);
  const std::int64_t short_run = in_fours ? kByteRunChunks : kShortRunChunks;
  const std::int64_t run = goes_down ? std::min(chunks, short_run) : chunks;
  return spread_threads(job, run, in_fours ? to.count / 4 : to.count, ceil_div(chunks, run),
                        to.batches);
}

// Plans to count the set bits in each of `rows`, which must be loadable. `counts` gets an i32 for
// each row.
inline ks_status plan_count(const Rows& rows, char* counts, PackJob& job) {
  job = {PackKind::kCountBits,
         0,
         rows.data,
         counts,
         rows.batch_stride,
         rows.row_stride,
         0,
         rows.count * 4,
         4,
         0,
         rows.row_bytes(),
         0,
         0,
         0,
         0,
         {},
         {},
         {}};
  // One warp counts each row, so that it can add up its lanes' counts in one instruction.
  return spread_threads(job, kWarpThreads, rows.count, 1, rows.batches);
}

// A job with no threads is skipped.
inline ks_status launch_jobs(const Instance* packer, const Device& device, PackParams params,
                             ks_stream stream) {
  if (params.jobs[0].threads == 0) std::swap(params.jobs[0], params.jobs[1]);
  const std::uint32_t threads = std::max(params.jobs[0].threads, params.jobs[1].threads);
  if (threads == 0) return KS_OK;
  const dim3 grid(ceil_div(threads, kPackThreads), params.jobs[1].threads > 0 ? 2 : 1);
  const cudaError_t error = Launch{grid, kPackThreads, stream}.run(*packer, device, &params);
  return error == cudaSuccess ? KS_OK : cuda_failure("preparing an operand", error);
}

inline ks_status check_conversion(Argument out, Argument x) {
  constexpr ks_dtype kPairs[][2] = {
      {KS_I8, KS_I4}, {KS_U8, KS_U4}, {KS_U8, KS_B1}, {KS_BOOL, KS_B1}};
  const ks_dtype from = x.tensor->dtype, to = out.tensor->dtype;
  bool fits = from == to && label(from) != nullptr && bits_of(from) <= 64;
  for (const auto [wide, packed] : kPairs) {
    fits |= (from == wide && to == packed) || (from == packed && to == wide);
  }
  if (fits) return KS_OK;
  return fail(KS_INVALID_DTYPE,
              "cannot pack %s as %s; it keeps the dtype, or goes between i8 and i4, u8 and u4, or "
              "bool or u8 and b1",
              dtype_name(from), dtype_name(to));
}

inline ks_status plan_pack(Argument out, Argument x, const Device& device, PackJob& job) {
  for (const Argument argument : {out, x}) {
    KS_TRY(check_description(argument, Region::kMaxRank));
    KS_TRY(check_matrix(argument));
  }
  KS_TRY(check_conversion(out, x));
  KS_TRY(check_shape(out, x.tensor->ndim, x.tensor->shape, "the shape of `x`"));
  Rows from{}, to{};
  Region source{}, target{};
  KS_TRY(bind_rows(x, device, from, source));
  KS_TRY(bind_rows(out, device, to, target));
  if (to.is_empty()) return KS_OK;
  KS_TRY(check_apart(target, {&source}));
  if (!to.has_dense_rows() || !to.is_aligned(1)) {
    from = from.transposed();
    to = to.transposed();
  }
  const Region bytes{out.name,
                     to.data,
                     1,
                     3,
                     {to.batches, to.count, to.row_bytes()},
                     {to.batch_stride / 8, to.row_stride / 8, 1}};
  if (!to.has_dense_rows() || !to.is_aligned(1) || bytes.may_overlap_itself()) {
    return fail(KS_INVALID_SHAPE,
                "`out` must have contiguous rows or columns, each with bytes of its own");
  }
  return plan_copy(from, to, job);
}

}  // namespace ks::mm
