// Slow and plain forms of the templates, with which `verify` and `tune` compare them. Each block
// has one thread. None of this is in the program.
#pragma once

#include <cstdint>

#include "project.cuh"

namespace llm::reference {

inline __device__ std::int64_t key_at(int group, int token, int at, int chunks, int head) {
  return (std::int64_t{group} * chunks * kChunk + token) * head + at;
}

inline __device__ std::int64_t value_at(int group, int token, int at, int chunks, int head) {
  return ((std::int64_t{group} * chunks + token / kChunk) * head + at) * kChunk + token % kChunk;
}

template <class T>
__global__ void rotate(T* queries, T* keys, T* values, const float* projected,
                       const float* half_turns, const int* position, int, int groups, int sharing,
                       int chunks, int head) {
  const int row = blockIdx.x, which = blockIdx.y, token = *position + row, heads = groups * sharing;
  const float* const x = projected + (std::int64_t{row} * gridDim.y + which) * head;
  for (int at = 0; at < head; ++at) {
    const double angle = M_PI * token * half_turns[at % (head / 2)];
    const float other = at < head / 2 ? -x[at + head / 2] : x[at - head / 2];
    const float turned = x[at] * cos(angle) + other * sin(angle);
    if (which < heads) {
      queries[(std::int64_t{row} * heads + which) * head + at] = turned;
    } else if (token < chunks * kChunk && which < heads + groups) {
      keys[key_at(which - heads, token, at, chunks, head)] = turned;
    } else if (token < chunks * kChunk) {
      values[value_at(which - heads - groups, token, at, chunks, head)] = x[at];
    }
  }
}

// The checks' scores are small, so `exp` needs no shift.
template <class T, int Head>
__global__ void attend(T* out, const T* queries, const T* keys, const T* values,
                       const int* position, int, int groups, int sharing, int chunks) {
  const int row = blockIdx.x / sharing / groups, group = blockIdx.x / sharing % groups;
  const std::int64_t first = std::int64_t{blockIdx.x} * Head;
  float sums[Head] = {}, total = 0;
  for (int token = 0; token <= *position + row && token < chunks * kChunk; ++token) {
    float score = 0;
    for (int at = 0; at < Head; ++at)
      score += float(queries[first + at]) * float(keys[key_at(group, token, at, chunks, Head)]);
    const float weight = expf(score / sqrtf(Head));
    total += weight;
    for (int at = 0; at < Head; ++at)
      sums[at] += weight * float(values[value_at(group, token, at, chunks, Head)]);
  }
  for (int at = 0; at < Head; ++at) out[first + at] = sums[at] / total;
}

template <class T, Fusion How, class In, class Out>
__global__ void project(Out* out, const In* x, const T* norm, const T* matrix, const float* bias,
                        bool has_bias, int outputs, int inputs, float eps) {
  const auto result = [&](std::int64_t row) {
    double sum = 0, squares = 0;
    for (int at = 0; at < inputs; ++at) {
      const double value = float(x[at]), gain = How == Fusion::residual ? 1 : float(norm[at]);
      sum += value * gain * float(matrix[row * inputs + at]);
      squares += value * value;
    }
    if (How != Fusion::residual) sum /= sqrt(squares / inputs + eps);
    return has_bias ? sum + bias[row] : sum;
  };
  double value = result(blockIdx.x);
  if (How == Fusion::residual) value += float(out[blockIdx.x]);
  if (How == Fusion::gated) value *= result(blockIdx.x + outputs) / (1 + exp(-value));
  out[blockIdx.x] = float(value);
}

}  // namespace llm::reference
