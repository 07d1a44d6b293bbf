// What the parts of a patch kernel take, in cycles of a Hopper GPU.
//
// tests/benchmarks/fit_timings.h fits these to measurements; docs/architecture.md has the command.
#pragma once

namespace ks::cv::patch {

struct Timings {
  // A multiprocessor's shared memory serves four matrices, a chunk that arrives, or a stored row.
  double matrices = 2.56;
  double conflict = 1.41;  // Rows that are not neighbours in the patch take this much longer.
  double arrival = 0.0807;
  double narrow_arrival = 0.297;
  double cell = 1.14;  // Each cell that is not a whole row of the tensor is a request of its own.
  double stored_chunk = 1.23;
  double stored_pair = 0.757;
  double stored_element = 0.924;
  double product = 0.959;  // Its tensor cores multiply one block by one octet.
  // Its schedulers issue the instructions for each of these.
  double step = 2.14;
  double chunk = 0.311;
  double chunk_of_words = 0.807;
  double chunk_of_few = 1.44;
  double chunk_of_elements = 1.2;
  double turn = 120;
  double epilogue = 80;
  double weight = 0.992;
  double weight_row = 3.23;
  // It gets a sector from the L2 cache, and the GPU a thousand bytes from its memory.
  double sector = 0.55;
  double memory = 0.36;
  double scattering = 0.1;  // Memory is this much slower if a block takes 32 bytes of each row.
  // One block waits for each of these.
  double load_latency = 600;
  double loop_latency = 102;
  double gather_latency = 809;
  double step_latency = 9.26;
  double matrices_latency = 60.5;
  double product_latency = 13.2;
  double epilogue_latency = 1800;
  double weights_latency = 1515.4;
  double sums_latency = 858;
  double start = 650;
  // Parts pass through the workspace: once, and for a thousand sums.
  double adding = 4358;
  double added_sums = 1.55;
  // Work that overlaps still delays the longer work by this share.
  double interference = 0.27;
  double waiting = 0.825;
};

}  // namespace ks::cv::patch
