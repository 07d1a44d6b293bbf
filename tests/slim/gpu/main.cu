// Takes pairs of a way to use a unit and the unit's name, and prints each result or CUDA's error.
#include <cuda.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "units.h"

// These fat binaries are plain arrays, which the runtime never registers.
asm(R"(.pushsection .rodata
.balign 8
first_image: .incbin "first.fatbin"
.balign 8
second_image: .incbin "second.fatbin"
.popsection)");
extern "C" [[gnu::visibility("hidden")]] const char first_image[], second_image[];

static int launch_image(const std::string& name, int* result) {
  CUmodule module;
  CUfunction function;
  void* arguments[] = {&result};
  const std::string symbol = "_ZN" + std::to_string(name.size()) + name + "6reportEPi";
  if (auto error = cuModuleLoadData(&module, name == "first" ? first_image : second_image)) {
    return error;
  }
  if (auto error = cuModuleGetFunction(&function, module, symbol.c_str())) return error;
  return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr);
}

static int launch_graph(const Unit& unit, int* result, bool is_captured) {
  void* arguments[] = {&result};
  cudaGraph_t graph;
  if (is_captured) {
    cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
    const auto error = cudaLaunchKernel(unit.kernel, 1, 1, arguments, 0, cudaStreamPerThread);
    cudaStreamEndCapture(cudaStreamPerThread, &graph);
    if (error) return error;
  } else {
    cudaGraphNode_t node;
    const cudaKernelNodeParams kernel{const_cast<void*>(unit.kernel), 1, 1, 0, arguments, nullptr};
    cudaGraphCreate(&graph, 0);
    if (auto error = cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel)) return error;
  }
  cudaGraphExec_t executable;
  if (auto error = cudaGraphInstantiate(&executable, graph)) return error;
  return cudaGraphLaunch(executable, nullptr);
}

static int use(const std::string& way, const std::string& name, int* result) {
  if (way == "image") return launch_image(name, result);
  const Unit& unit = units().at(name);
  void* arguments[] = {&result};
  if (way == "launch") return cudaLaunchKernel(unit.kernel, 1, 1, arguments, 0, nullptr);
  if (way == "variable") return cudaMemcpyFromSymbol(result, unit.variable, sizeof(int));
  return launch_graph(unit, result, way == "capture");
}

int main(int count, char** words) {
  int* result;
  if (cudaMallocHost(&result, sizeof(int))) return 1;
  for (int at = 1; at + 1 < count; at += 2) {
    const std::string way = words[at], name = words[at + 1];
    if (way == "signal") std::raise(std::stoi(name));
    *result = 0;
    const int error = use(way, name, result);
    if (cudaDeviceSynchronize()) return 1;
    std::printf(error ? "error %d\n" : "%d\n", error ? error : *result);
    std::fflush(stdout);
  }
}
