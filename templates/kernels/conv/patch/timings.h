// What the parts of a patch kernel take, in cycles of a Hopper GPU.
//
// tests/benchmarks/fit_timings.h fits these to measurements; docs/architecture.md has the command.
#pragma once

namespace ks::cv::patch {

struct Timings {
  // A multiprocessor's shared memory serves four matrices, a chunk that arrives, or a stored row.
  double matrices = 4.5;
  double conflict = 0.8;  // Rows that are not neighbours in the patch take this much longer.
  double arrival = 0.4;
  double narrow_arrival = 1.2;
  double cell = 1.5;  // Each cell that is not a whole row of the tensor is a request of its own.
  double stored_chunk = 0.5;
  double stored_pair = 0.3;
  double stored_element = 0.25;
  double product = 1.8;  // Its tensor cores multiply one block by one octet.
  // Its schedulers issue the instructions for each of these.
  double step = 8;
  double chunk = 0.2;
  double chunk_of_words = 0.5;
  double chunk_of_few = 0.4;
  double chunk_of_elements = 0.8;
  double turn = 30;
  double epilogue = 110;
  double weight = 0.5;
  double weight_row = 0.5;
  // It gets a sector from the L2 cache, and the GPU a thousand bytes from its memory.
  double sector = 0.7;
  double memory = 0.5;
  double scattering = 0.2;  // Memory is this much slower if a block takes 32 bytes of each row.
  // One block waits for each of these.
  double load_latency = 1200;
  double loop_latency = 80;
  double gather_latency = 500;
  double step_latency = 40;
  double matrices_latency = 20;
  double product_latency = 8;
  double epilogue_latency = 900;
  double weights_latency = 700;
  double sums_latency = 200;
  double start = 1500;
  // Parts pass through the workspace: once, and for a thousand sums.
  double adding = 3000;
  double added_sums = 3;
  // Work that overlaps still delays the longer work by this share.
  double interference = 0.4;
  double waiting = 0.5;
};

}  // namespace ks::cv::patch
