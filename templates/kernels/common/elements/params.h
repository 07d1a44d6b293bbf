// What the host tells the elementwise kernel.
//
// The tensors are walked as rows of columns. A thread takes one chunk of one row, which is as many
// elements as fill 16 bytes of the widest operand.
#pragma once

#include <cstdint>

#include "../../divisor.h"

namespace ks::ew {

constexpr int kMaxRank = 8;
constexpr int kMaxInputs = 8;
constexpr int kMaxOutputs = 4;
constexpr int kMaxCoordinates = 4;
constexpr int kMaxOperands = kMaxInputs + kMaxOutputs + kMaxCoordinates;
constexpr int kChunkBytes = 16;
constexpr int kMaxThreads = 256;

constexpr int chunk_length(int input_bytes, int output_bytes) {
  return kChunkBytes / (input_bytes > output_bytes ? input_bytes : output_bytes);
}

// A coordinate is walked like a tensor of bytes that has a stride of 1 along its axis, so that the
// "address" of an element tells its position. Position 0 has this address, since null marks a
// scalar.
constexpr std::uintptr_t kFirstCoordinate = 1;

KS_INLINE std::uintptr_t bits_of(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

// A host scalar in the functor's arithmetic type, repeated to fill a chunk.
struct ScalarBits {
  std::uint32_t words[kChunkBytes / 4];
};

// Offsets and strides are in bytes. They fit 32 bits because the host splits larger calls, and
// they wrap, which is how a negative stride is written.
struct Operand {
  char* base;            // This is the operand's lowest address, or null for a host scalar.
  std::uint32_t origin;  // The first row's first column lies at this offset.
  std::uint32_t column_stride;
  std::int32_t step;  // The elements of a chunk lie this far apart.
  // At offsets below this, a whole chunk of consecutive elements lies within the tensor, so one
  // wide load is safe.
  std::uint32_t wide_limit;
  union {
    std::uint32_t row_strides[kMaxRank - 1];
    ScalarBits scalar;
  };
};

struct Walk {
  // In this many first blocks, every operand is one dense and aligned row. For a mixed functor it
  // may be a matrix of such rows, and an input may repeat one value along a row.
  std::uint32_t flat_blocks;
  std::int32_t lets_next_start;
  Divisor chunks;  // Each row has this many chunks.
  std::uint32_t rows;
  std::int32_t columns;
  // A packed chunk is consecutive columns, cut where the output's address is a multiple of
  // `head_mask + 1` elements. Otherwise a chunk is every `chunks`-th column, so that
  // neighbouring threads touch neighbouring elements.
  std::int32_t packed;
  std::uint32_t head_mask;
  // A chunk that is not packed has this many elements, and each of a row's first `longer_chunks`
  // chunks has one more.
  std::int32_t spread_length;
  std::uint32_t longer_chunks;
  std::int32_t row_rank;
  // The outermost axis comes first, and the kernel never divides by its extent.
  Divisor row_extents[kMaxRank - 1];
};

// `Others` counts the operands besides the first output.
template <int Others>
struct Params {
  Walk walk;
  ScalarBits alpha;
  // The first output is followed by the inputs, the other outputs, and then the coordinates.
  Operand operands[1 + Others];
};

// The operands come last, so this starts with every shorter Params, and one launcher serves them
// all.
using LongestParams = Params<kMaxOperands - 1>;

}  // namespace ks::ew
