// Calls what its arguments name, and prints the results.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <string>

#include "instances.h"

template <int N>
int special();
template <int N>
void own();
extern "C" void plain_1();
extern "C" void plain_2();
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, size_t, void*);

const Settings& project_settings() {
  static const Settings settings;
  return settings;
}

int add_to_registry(int (*)()) { return 0; }

// This is what `kernel<<<1, 1>>>()` becomes.
static int launch(void (*kernel)(), int number) {
  __cudaPushCallConfiguration(1, 1, 0, nullptr);
  kernel();
  return number;
}

static int dispatch(const std::string& word) {
  // Through a table, every instance is called at the same depth of the stack.
  static int (*const kRuns[])() = {run<0>, run<1>, run<2>, run<3>, run<4>, run<5>, run<6>, run<7>};
  if (word.size() == 1) return kRuns[word[0] - '0']();
  if (word == "runner1") return Runner<1>().launch_twice();
  if (word == "runner2") return Runner<2>().launch();
  if (word == "special1") return special<1>();
  if (word == "special2") return special<2>();
  if (word == "plain1") return launch(plain_1, 1);
  if (word == "plain2") return launch(plain_2, 2);
  if (word == "direct1") return launch(own<101>, 101);
  if (word == "direct2") return launch(own<102>, 102);
  return cudaLaunchKernel(reinterpret_cast<void*>(own<102>), 1, 1, nullptr, 0, nullptr);
}

int main(int count, char** words) {
  for (int index = 1; index < count; ++index) std::printf("%d ", dispatch(words[index]));
  return cudaGetLastError();
}
