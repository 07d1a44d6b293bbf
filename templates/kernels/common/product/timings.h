// What the parts of a product take, in cycles of a Hopper GPU.
//
// tests/benchmarks/fit_timings.h fits these to measurements; docs/architecture.md has the command.
#pragma once

#include <algorithm>

namespace ks::mm {

constexpr double kTimedMultiprocessors = 132;
// The estimates of kernels leave out this time, which a call pays for each.
constexpr double kLaunchCycles = 2500;

struct Timings {
  // A slice takes as long as the slowest of these.
  double column = 0.783;         // The tensor cores multiply 64 rows by one column.
  double promoting = 1.11;       // They take this multiple where e4m3 has one set of partial sums.
  double row = 1.47;             // A block loads one row.
  double shared_row = 0.8;       // A block gets one row from its partner.
  double ragged = 0.475;         // A row that straddles cache lines takes this much longer.
  double short_row = 0.409;      // So does a convolution's row that ends within its slice.
  double zero_filling = 2.04;    // So does a row that TMA must fill with zeros.
  double paired_slice = 39.5;    // The blocks of a pair of narrow tiles wait for each other.
  double gathering_taps = 1.31;  // A convolution's input takes this multiple of a row's time.
  double turns = 0.698;          // Rows take this multiple where warpgroups take turns.
  double loop = 148;             // One warpgroup goes round its loop, however narrow the tile.
  double long_loop = 321;        // Two warpgroups do.
  double load_latency = 1428.3;  // A stage is refilled, while the others are in use.
  // The whole GPU takes this long for a thousand bytes.
  double memory = 0.312;
  double writing = 1;  // A byte that it writes counts this many times.
  double shared_lines =
      3.05e-11;                  // It counts this much more if two tiles end within one cache line.
  double narrow_writing = 1.18;  // So it does if a tile has only one line of each row.
  double cache = 0.078;
  // An epilogue starts, and stores one byte of each of a warp's rows.
  double epilogue = 343;
  double stored_byte = 3.3;
  double stored_element = 14.1;  // It stores one column without TMA.
  double clipping = 189;         // A tile ends within a box of the output.
  // A launch pays for these only once.
  double large_tile = 229;
  double pairing = 92.1;
  double crowding = 366;  // A block leaves no room for the next kernel to start early.
  double block = 2.69;    // One of the blocks that start together is set up.
  // A cluster adds its sums: once, for each column that a warp sends, and for each block.
  double splitting = 1107.1;
  double sent_column = 13.2;
  double split = 59.3;
  // Parts pass through the workspace: once, and for each column of a part that a block adds.
  double adding = 2908.9;
  double added_column = 22.4;
  // A thread for each pair adds them instead: once, for each round of blocks, and for each part.
  double adding_pairs = 243;
  double round_of_pairs = 1855.9;
  double added_pair = 55.3;
  // A gathering block waits once, and for each slice. It keeps its multiprocessor busy once,
  // and for each slice of words or of single elements.
  double gathering_block = 1.42e-09;
  double gathering_latency = 3281.3;
  double gathered_a = 1.56;  // The rows of A take this share of the time of B's.
  double gathering_epilogue = 284;
  double gathered_words = 334;
  double gathered_elements = 264;
  // Work that overlaps still delays the longer work by this share, within a slice and in all.
  double slice_interference = 1.71;
  double interference = 0.612;
};

// Gives the time of two pieces of work that overlap, where the shorter delays the longer by
// `share`.
inline double overlapped(double one, double other, double share) {
  const double longer = std::max(one, other), shorter = std::min(one, other);
  return longer + share * shorter * shorter / (longer + 1);
}

}  // namespace ks::mm
