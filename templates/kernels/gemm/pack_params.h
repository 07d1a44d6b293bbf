// What the host tells the kernel that prepares operands. One kernel serves every dtype.
//
// The kernel copies rows so that each is contiguous. A thread writes 16 bytes of one row, or of
// four rows when it transposes bytes.
#pragma once

#include <cstdint>

#include "../divisor.h"

namespace ks::mm {

constexpr int kPackThreads = 256;

enum class PackKind : std::int32_t {
  kGather,          // The job copies whole elements, with any strides.
  kTransposeBytes,  // The source is bytes, contiguous across rows, in aligned words.
  kWidenNibbles,    // The source's rows are contiguous nibbles, in aligned double words.
  kBits,            // Elements change their size, or are smaller than a byte.
  kCountBits,       // A warp counts the set bits of one contiguous, aligned row into an i32.
};

struct PackJob {
  PackKind kind;
  std::uint32_t threads;
  const char* from;
  char* to;
  // The source's strides are in bits.
  std::int64_t from_batch_stride;
  std::int64_t from_row_stride;
  std::int64_t from_step;
  // The destination's strides are in bytes.
  std::int64_t to_batch_stride;
  std::int64_t to_pitch;
  std::int64_t length;  // A row has this many elements.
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

// One launch prepares both operands, and blockIdx.y says which job a block does.
struct PackParams {
  PackJob jobs[2];
};

}  // namespace ks::mm
