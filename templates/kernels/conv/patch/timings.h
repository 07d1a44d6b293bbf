// What the parts of a patch kernel take, in cycles of a Hopper GPU.
//
// tests/benchmarks/fit_timings.h fits these to measurements; docs/architecture.md has the command.
#pragma once

namespace ks::cv::patch {

struct Timings {
  // A multiprocessor's shared memory serves four matrices, a chunk that arrives, or a stored row.
  double matrices = 2.7;
  double conflict = 0.942;  // Rows that are not neighbours in the patch take this much longer.
  double arrival = 0.0275;
  double narrow_arrival = 0.613;
  double cell = 1.01;  // Each cell that is not a whole row of the tensor is a request of its own.
  double stored_chunk = 0.962;
  double stored_pair = 0.593;
  double stored_element = 0.85;
  double product = 0.511;  // Its tensor cores multiply one block by one octet.
  // Its schedulers issue the instructions for each of these.
  double step = 1.6;
  double chunk = 0.000569;
  double chunk_of_words = 0.579;
  double chunk_of_few = 1.03;
  double chunk_of_elements = 0.0285;
  double turn = 173;
  double epilogue = 0.0152;
  double weight = 1.09;
  double weight_row = 3.05;
  // It gets a sector from the L2 cache, and the GPU a thousand bytes from its memory.
  double sector = 1.4;
  double memory = 0.219;
  double scattering = 1.07;  // Memory is this much slower if a block takes 32 bytes of each row.
  // One block waits for each of these.
  double load_latency = 412;
  double loop_latency = 152;
  double gather_latency = 710;
  double step_latency = 51.5;
  double matrices_latency = 0.254;
  double product_latency = 17.8;
  double epilogue_latency = 2037.8;
  double weights_latency = 1366.6;
  double part_latency = 300;
  double sums_latency = 1025;
  double start = 47.2;
  // Parts pass through the workspace: once, and for a thousand sums.
  double adding = 4674.5;
  double added_sums = 3.63;
  // A depthwise block keeps its multiprocessor busy for each slide, and each run and tap of that.
  double slide = 250;
  double slide_run = 60;
  double slide_tap = 50;
  // It waits once, and for each chunk of weights, each slide and each run.
  double slide_start = 800;
  double slide_weight = 10;
  double slide_latency = 1500;
  double run_latency = 600;
  double slide_memory = 0.45;
  double slide_waiting = 0.5;
  // Work that overlaps still delays the longer work by this share.
  double interference = 0.225;
  double waiting = 0.707;
};

}  // namespace ks::cv::patch
