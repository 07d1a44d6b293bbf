// Holds the random f16 tensors of a convolution, and checks and times calls on them.
#pragma once

#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "../random_data.cuh"
#include "../require_ok.h"
#include "convs.h"

struct Layer {
  int rank;
  std::int64_t input[5], filter[5], output[5];
  ks_conv geometry = ks_conv_uniform(1, 0);
  char name[128];

  // Reads a line of conv_shapes.py from the standard input.
  bool read() {
    if (std::scanf("%d %d", &rank, &geometry.groups) != 2) return false;
    const int last = rank + 1;
    REQUIRE_OK(std::scanf("%ld %ld %ld %ld", input, input + last, filter, filter + last) != 4);
    output[0] = input[0];
    output[last] = filter[0];
    for (int axis = 0; axis < rank; ++axis) {
      std::int32_t &stride = geometry.stride[axis], &padding = geometry.padding[axis],
                   &dilation = geometry.dilation[axis];
      std::int64_t &positions = input[axis + 1], &taps = filter[axis + 1];
      REQUIRE_OK(std::scanf("%ld %ld %d %d %d", &positions, &taps, &stride, &padding, &dilation) !=
                 5);
      geometry.padding_after[axis] = padding;
      output[axis + 1] = (positions + 2 * padding - dilation * (taps - 1) - 1) / stride + 1;
    }
    return std::scanf(" %127[^\n]", name) == 1;
  }

  double count(const std::int64_t* shape) const {
    return std::accumulate(shape, shape + rank + 2, 1.0, std::multiplies());
  }
};

class LayerBench {
 public:
  static constexpr std::int64_t kPoolBytes = std::int64_t{2} << 30;

  char* workspace;
  cudaStream_t stream;

  LayerBench() {
    for (char** pool : {&workspace, &inputs_, &out_, &first_out_})
      REQUIRE_OK(cudaMalloc(pool, kPoolBytes));
    REQUIRE_OK(cudaMallocHost(&differs_, sizeof(int)));
    REQUIRE_OK(cudaStreamCreate(&stream));
    REQUIRE_OK(cudaEventCreate(&start_));
    REQUIRE_OK(cudaEventCreate(&end_));
    randomize<<<1024, 256, 0, stream>>>(reinterpret_cast<__half*>(inputs_), kPoolBytes / 2);
    // A graph's launch takes a fixed time, which is what a second call does not add.
    const auto tiny = [&] { randomize<<<1, 1, 0, stream>>>(reinterpret_cast<__half*>(out_), 0); };
    replay(tiny, 1);
    graph_seconds_ = 2 * replay(tiny, 1) - replay(tiny, 2);
  }

  // Gives a call's output and its two operands.
  std::array<ks_tensor, 3> set(const Layer& layer, bool is_dgrad, bool is_wgrad) {
    const std::int64_t* const out = is_dgrad ? layer.input : is_wgrad ? layer.filter : layer.output;
    count_ = layer.count(out);
    terms_ = layer.count(layer.output) * layer.count(layer.filter) / layer.filter[0] / count_;
    has_first_ = false;
    const auto view = [&](char* data, const std::int64_t* shape) {
      return ks_view(data, KS_F16, 0, layer.rank + 2, shape, nullptr);
    };
    return {view(out_, out), view(inputs_, is_dgrad ? layer.output : layer.input),
            view(inputs_ + kPoolBytes / 2, is_wgrad ? layer.output : layer.filter)};
  }

  // Says whether a call gives what the first one since `set` gave.
  bool agrees(const std::function<void()>& call) {
    REQUIRE_OK(cudaMemsetAsync(out_, 0xff, count_ * 2, stream));
    call();
    if (!std::exchange(has_first_, true))
      REQUIRE_OK(cudaMemcpyAsync(first_out_, out_, count_ * 2, cudaMemcpyDefault, stream));
    *differs_ = 0;
    compare<__half><<<1024, 256, 0, stream>>>(out_, first_out_, count_, std::sqrt(terms_) / 300,
                                              0x1p-8, differs_);
    REQUIRE_OK(cudaStreamSynchronize(stream));
    return !*differs_;
  }

  // `cycles` is a guess, by which short calls are repeated.
  double seconds(const std::function<void()>& call, double cycles) {
    constexpr double kReplayCycles = 3e5;
    const int calls = std::clamp(int(kReplayCycles / cycles), 1, 24);
    return (replay(call, calls) - graph_seconds_) / calls;
  }

 private:
  double replay(const std::function<void()>& call, int calls) {
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    REQUIRE_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    for (int left = calls; left > 0; --left) call();
    REQUIRE_OK(cudaStreamEndCapture(stream, &graph));
    REQUIRE_OK(cudaGraphInstantiate(&runnable, graph));
    float milliseconds[2];
    for (float& own : milliseconds) {
      REQUIRE_OK(cudaEventRecord(start_, stream));
      REQUIRE_OK(cudaGraphLaunch(runnable, stream));
      REQUIRE_OK(cudaEventRecord(end_, stream));
      REQUIRE_OK(cudaEventSynchronize(end_));
      REQUIRE_OK(cudaEventElapsedTime(&own, start_, end_));
    }
    REQUIRE_OK(cudaGraphExecDestroy(runnable));
    REQUIRE_OK(cudaGraphDestroy(graph));
    return std::min(milliseconds[0], milliseconds[1]) / 1e3;
  }

  char *inputs_, *out_, *first_out_;
  int* differs_;
  cudaEvent_t start_, end_;
  double count_, terms_, graph_seconds_;
  bool has_first_;
};
