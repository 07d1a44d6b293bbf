// What the parts of a product take, in cycles of a Hopper GPU.
//
// tests/benchmarks/gemm/fit_timings.cpp fits these to measurements; docs/architecture.md has the
// command.
#pragma once

namespace ks::mm {

struct Timings {
  // A slice takes as long as the slowest of these.
  double column = 1.51;          // The tensor cores multiply 64 rows by one column.
  double row = 2.17;             // A block loads one row.
  double shared_row = 0.976;     // A block gets one row from its partner.
  double ragged = 0.3;  // A row that straddles cache lines takes this much longer.
  double loop = 268;             // One warpgroup goes round its loop, however narrow the tile.
  double long_loop = 209;        // Two warpgroups do.
  double load_latency = 1466.5;  // A stage is refilled, while the others are in use.
  // The whole GPU takes this long for a thousand bytes.
  double memory = 0.332;
  double cache = 0.0447;
  // An epilogue starts, and stores one byte of each of a warp's rows.
  double epilogue = 780;
  double stored_byte = 2.41;
  double stored_element = 20;  // It stores one column without TMA.
  double clipping = 313;  // A tile ends within a box of the output.
  // A launch pays for these only once.
  double large_tile = 510;
  double pairing = 236;
  double resident = 0.00841;
  double block = 3.03;  // One of the blocks that start together is set up.
  // A cluster adds its sums: once, for each column that a warp sends, and for each block.
  double splitting = 1354.3;
  double sent_column = 12;
  double split = 152;
  // Parts pass through the workspace: once, and for each column of a part that a block adds.
  double adding = 2428.8;
  double added_column = 16.4;
  // A thread for each pair adds them instead: once, for each round of blocks, and for each part.
  double adding_pairs = 1500;
  double round_of_pairs = 1200;
  double added_pair = 90;
  // A gathering block waits once, and for each batch of rows. It keeps its multiprocessor busy once,
  // and for each batch of words or of single elements.
  double gathering_block = 2000;
  double gathering_latency = 1000;
  double gathering_epilogue = 200;
  double gathered_words = 200;
  double gathered_elements = 260;
  // Work that overlaps still delays the longer work by this share.
  double interference = 0.465;
};

}  // namespace ks::mm
