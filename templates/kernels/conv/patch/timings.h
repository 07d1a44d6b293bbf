// What the parts of a patch kernel take, in cycles of a Hopper GPU.
//
// tests/benchmarks/fit_timings.h fits these to measurements; docs/architecture.md has the command.
#pragma once

namespace ks::cv::patch {

struct Timings {
  // A multiprocessor's shared memory serves four matrices, a chunk that arrives, or a stored row.
  double matrices = 2.13;
  double conflict = 1.74;  // Rows that are not neighbours in the patch take this much longer.
  double arrival = 0.0311;
  double narrow_arrival = 0.346;
  double cell = 1.27;  // Each cell that is not a whole row of the tensor is a request of its own.
  double stored_chunk = 1.08;
  double stored_pair = 1.19;
  double stored_element = 1.02;
  double product = 1.01;  // Its tensor cores multiply one block by one octet.
  // Its schedulers issue the instructions for each of these.
  double step = 2.49;
  double chunk = 0.228;
  double chunk_of_words = 0.481;
  double chunk_of_few = 1.12;
  double chunk_of_elements = 0.121;
  double turn = 183;
  double epilogue = 5.62e-12;
  double weight = 0.988;
  double weight_row = 2.77;
  // It gets a sector from the L2 cache, and the GPU a thousand bytes from its memory.
  double sector = 1.51e-07;
  double memory = 0.403;
  double scattering = 0.249;  // Memory is this much slower if a block takes 32 bytes of each row.
  // One block waits for each of these.
  double load_latency = 8.61;
  double loop_latency = 146;
  double gather_latency = 622;
  double step_latency = 77.6;
  double matrices_latency = 1.6e-12;
  double product_latency = 14.8;
  double epilogue_latency = 1822;
  double weights_latency = 1242.9;
  double part_latency = 538;
  double sums_latency = 762;
  double start = 376;
  // Parts pass through the workspace: once, and for a thousand sums.
  double adding = 4329;
  double added_sums = 5.89;
  // A depthwise block keeps its multiprocessor busy for each slide, and each run and tap of that.
  double slide = 124;
  double slide_run = 114;
  double slide_tap = 60.4;
  // It waits once, and for each chunk of weights, each slide and each run.
  double slide_start = 690;
  double slide_weight = 32.2;
  double slide_latency = 4.5e-05;
  double run_latency = 294;
  double slide_memory = 0.449;
  double slide_waiting = 0.61;
  // Work that overlaps still delays the longer work by this share.
  double interference = 0.304;
  double waiting = 0.712;
};

}  // namespace ks::cv::patch
