// What the host tells the kernel that prepares operands. One kernel serves every dtype.
//
// It copies rows so that each is contiguous. A thread writes 16 bytes of one row, or of four.
#pragma once

#include <cstdint>

#include "../divisor.h"

namespace ks::mm {

constexpr int kPackThreads = 256;

enum class PackKind : std::int32_t {
  kGather,          // whole elements, with any strides
  kTransposeBytes,  // the source is contiguous across rows, in aligned words
  kWidenNibbles,    // the source's rows are contiguous, in aligned double words
  kBits,            // anything that changes or has a size below a byte
  kCountBits,       // writes an i32 for each contiguous, aligned row; a warp takes one
};

struct PackJob {
  PackKind kind;
  std::uint32_t threads;
  const char* from;
  char* to;
  // In bits.
  std::int64_t from_batch_stride;
  std::int64_t from_row_stride;
  std::int64_t from_step;
  // In bytes.
  std::int64_t to_batch_stride;
  std::int64_t to_pitch;
  std::int64_t length;  // of a row, in elements
  std::int64_t row_bytes;
  std::int32_t from_bits;
  std::int32_t to_bits;
  std::int32_t is_signed;
  std::uint32_t last_byte_mask;
  // Threads go along a run of chunks, then down the rows, then on to the next run.
  Divisor run;
  Divisor rows;
  Divisor runs;
};

// Both operands go in one launch, told apart by blockIdx.y.
struct PackParams {
  PackJob jobs[2];
};

}  // namespace ks::mm
