#include <cstdio>

template <int N>
int measure();

int main() {
  const int sum =
#include "all.inc"
      ;
  std::printf("%d\n", sum);
}
