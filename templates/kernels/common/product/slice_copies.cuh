// Copies the rows of a slice into a stage of the sm_80 main loop, eight threads to a row.
#pragma once

#include "plain_product.cuh"

namespace ks::mm {

// Says where one thread's 16 bytes of a slice lie in a row, and how many of them come before the
// row's end. The others become zeros.
template <bool MayBeTail>
struct Piece {
  int offset;
  int bytes;

  // Copies the piece to this thread's row among the `Rows` at `rows`. The thread's rows lie a
  // multiple of 16 apart, and `first` is the multiple.
  template <class Config, int Rows>
  KS_DEVICE void copy(const Operand& operand, char* rows, int first, const char* from,
                      int kept) const {
    const int row = threadIdx.x / 8, chunk = threadIdx.x % 8;
    if constexpr (kIsPlain<typename Config::ElementA>) {
      char* const to = rows + words_at<Rows>(row + first % 32, chunk) + first / 32 * 128;
      KS_UNROLL
      for (int at = 0; at < 16; at += 4) {
        // An address must be valid even if nothing is read from it.
        const bool is_kept = MayBeTail ? at < kept : kept > 0;
        copy_element<4>(to + at * Rows, from + (MayBeTail && !is_kept ? 0 : at), is_kept);
      }
    } else {
      // compute-sanitizer counts all 16 bytes of a cp.async as read, however few it keeps. So an
      // operand's last piece, within which its memory may end, is copied byte by byte.
      char* const to = chunk_at(rows, row, chunk) + first * kSliceBytes;
      if (!MayBeTail || from != operand.tail) {
        copy_chunk(to, from, kept);
      } else {
        KS_NO_UNROLL
        for (int at = 0; at < 16; ++at) to[at] = at < kept ? from[at] : 0;
      }
    }
  }
};

KS_DEVICE Piece<false> whole_piece(int slice) {
  return {slice * kSliceBytes + int(threadIdx.x % 8 * 16), 16};
}

// Calls `load` with this thread's `Piece` of a slice. Looking for the row's end slows every copy,
// so only a slice that holds it does so.
template <class Load>
KS_DEVICE void with_piece(int slice, int row_bytes, Load load) {
  const int rest = row_bytes - slice * kSliceBytes, start = threadIdx.x % 8 * 16;
  const int bytes = min(max(rest - start, 0), 16);
  const int offset = bytes > 0 ? slice * kSliceBytes + start : 0;
  if (rest < kSliceBytes) {
    load(Piece<true>{offset, bytes});
  } else {
    load(whole_piece(slice));
  }
}

// Exact f32, cf32 and f64 are fastest in few warps with all the registers that a thread can have.
// The planner's `Target::threads` must agree.
template <class Config>
constexpr bool kHasLargeWarps =
    (kIsPlain<typename Config::ElementA> || std::is_same_v<typename Config::ElementA, double>) &&
    Config::kM * Config::kN * sizeof(typename Config::Sum) <= 64 << 10;

template <class Config>
constexpr int kAmpereThreads = Config::kN >= 128 && !kHasLargeWarps<Config> ? 256 : 128;

// One thread's share of a tile's rows in an operand.
template <class Config, int Rows>
struct CopiedRows {
  static constexpr int kStep = kAmpereThreads<Config> / 8;

  const char* first;
  int rows;  // The matrix has this many from the tile's first on.

  KS_DEVICE CopiedRows(const Operand& operand, int batch, int first_row, int all_rows)
      : first(operand.data + batch * operand.batch_stride +
              (first_row + threadIdx.x / 8) * operand.pitch),
        rows(all_rows - first_row) {
    hide_from_optimizer(first);
  }

  // Copies a slice of all the tile's rows, which lies `offset` bytes further on than `piece` says.
  KS_DEVICE void load_whole(const Operand& operand, std::int64_t offset, Piece<false> piece,
                            char* to) const {
    const char* from = first + (offset + piece.offset);
    KS_UNROLL
    for (int row = 0; row < Rows; row += kStep, from += kStep * operand.pitch)
      piece.template copy<Config, Rows>(operand, to, row, from, piece.bytes);
  }

  // Rows beyond the matrix keep their old bytes, which reach only sums that are never stored.
  template <bool MayBeTail>
  KS_DEVICE void load(const Operand& operand, std::int64_t offset, Piece<MayBeTail> piece,
                      char* to) const {
    if constexpr (!MayBeTail) {
      if (rows >= Rows) return load_whole(operand, offset, piece, to);
    }
    const char* from = first + (offset + piece.offset);
    KS_NO_UNROLL
    for (int row = 0; row + int(threadIdx.x / 8) < min(rows, Rows);
         row += kStep, from += kStep * operand.pitch)
      piece.template copy<Config, Rows>(operand, to, row, from, piece.bytes);
  }
};

}  // namespace ks::mm
