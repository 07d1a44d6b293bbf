// What the parts of a patch kernel take, in cycles of a Hopper GPU.
//
// tests/benchmarks/fit_timings.h fits these to measurements; docs/architecture.md has the command.
#pragma once

namespace ks::cv::patch {

struct Timings {
  // A multiprocessor's shared memory serves four matrices, a chunk that arrives, or a stored row.
  double matrices = 2.19;
  double conflict = 1.59;  // Rows that are not neighbours in the patch take this much longer.
  double arrival = 0.119;
  double narrow_arrival = 0.557;
  double cell = 1.2;  // Each cell that is not a whole row of the tensor is a request of its own.
  double stored_chunk = 1.09;
  double stored_pair = 1.2;
  double stored_element = 0.997;
  double product = 0.821;  // Its tensor cores multiply one block by one octet.
  // Its schedulers issue the instructions for each of these.
  double step = 1.47;
  double chunk = 0.124;
  double chunk_of_words = 0.325;
  double chunk_of_few = 1.06;
  double chunk_of_elements = 1.57e-05;
  double turn = 189;
  double epilogue = 6.15e-05;
  double weight = 1.08;
  double weight_row = 2.89;
  // It gets a sector from the L2 cache, and the GPU a thousand bytes from its memory.
  double sector = 0.345;
  double memory = 0.435;
  double scattering = 0.162;  // Memory is this much slower if a block takes 32 bytes of each row.
  // One block waits for each of these.
  double load_latency = 78.6;
  double loop_latency = 140;
  double gather_latency = 612;
  double step_latency = 78.6;
  double matrices_latency = 1.31e-06;
  double product_latency = 14.8;
  double epilogue_latency = 1730.2;
  double weights_latency = 1160;
  double part_latency = 468;
  double sums_latency = 738;
  double start = 353;
  // Parts pass through the workspace: once, and for a thousand sums.
  double adding = 4269.1;
  double added_sums = 6.73;
  // A depthwise block keeps its multiprocessor busy for each slide, and each run and tap of that.
  double slide = 0.0953;
  double slide_run = 163;
  double slide_tap = 46;
  // It waits once, and for each chunk of weights, each slide and each run.
  double slide_start = 142;
  double slide_weight = 14.2;
  double slide_latency = 194;
  double run_latency = 633;
  double slide_memory = 0.472;
  double slide_waiting = 1.17;
  // Work that overlaps still delays the longer work by this share.
  double interference = 0.275;
  double waiting = 0.707;
};

}  // namespace ks::cv::patch
