// Compiled once for each unit. The table makes every module large, and hard to compress.
struct Table {
  unsigned words[WORDS];
};

constexpr Table noise() {
  Table table{};
  unsigned state = WORDS;
  for (unsigned& word : table.words) word = (state = state * 1664525u + 1013904223u) >> 12;
  return table;
}

namespace UNIT {
__device__ Table table = noise();
#ifndef WITHOUT_KERNEL
__global__ void look_up(unsigned* word) { *word = table.words[*word]; }
#endif
}  // namespace UNIT
