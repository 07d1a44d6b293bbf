// What the parts of a product take, in cycles of a Hopper GPU.
//
// tests/benchmarks/fit_timings.h fits these to measurements; docs/architecture.md has the command.
#pragma once

namespace ks::mm {

struct Timings {
  // A slice takes as long as the slowest of these.
  double column = 1.33;          // The tensor cores multiply 64 rows by one column.
  double row = 1.69;             // A block loads one row.
  double shared_row = 1.46;     // A block gets one row from its partner.
  double ragged = 0.39;  // A row that straddles cache lines takes this much longer.
  double zero_filling = 0.624;  // So does a convolution's row that ends within its slice.
  double gathering_taps = 1.11;  // A convolution's input takes this multiple of a row's time.
  double turns = 0.9;  // Rows take this multiple where warpgroups take turns.
  double loop = 157;             // One warpgroup goes round its loop, however narrow the tile.
  double long_loop = 158;        // Two warpgroups do.
  double load_latency = 1246.6;  // A stage is refilled, while the others are in use.
  // The whole GPU takes this long for a thousand bytes.
  double memory = 0.318;
  double writing = 1.11;  // A byte that it writes counts this many times.
  double cache = 0.0763;
  // An epilogue starts, and stores one byte of each of a warp's rows.
  double epilogue = 942;
  double stored_byte = 1.29;
  double stored_element = 4.86;  // It stores one column without TMA.
  double clipping = 218;  // A tile ends within a box of the output.
  // A launch pays for these only once.
  double large_tile = 487;
  double pairing = 326;
  double resident = 0.000363;
  double block = 9.54;  // One of the blocks that start together is set up.
  // A cluster adds its sums: once, for each column that a warp sends, and for each block.
  double splitting = 1573.6;
  double sent_column = 12.6;
  double split = 1.07;
  // Parts pass through the workspace: once, and for each column of a part that a block adds.
  double adding = 3342.8;
  double added_column = 19.5;
  // A thread for each pair adds them instead: once, for each round of blocks, and for each part.
  double adding_pairs = 1749.4;
  double round_of_pairs = 2048.9;
  double added_pair = 46.4;
  // A gathering block waits once, and for each batch of rows. It keeps its multiprocessor busy once,
  // and for each batch of words or of single elements.
  double gathering_block = 1848.2;
  double gathering_latency = 1129.3;
  double gathering_epilogue = 236;
  double gathered_words = 231;
  double gathered_elements = 125;
  // Work that overlaps still delays the longer work by this share.
  double interference = 0.65;
};

}  // namespace ks::mm
