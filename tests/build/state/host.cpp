#include <cstdio>

#include "stateful.cuh"

#ifdef NDEBUG
#error "the library's header turned off this program's assertions"
#endif

int main() {
  level() = 100;
  add<1>();
  add<2>();
  add<4>();
  std::printf("%d %d %s %d\n", level(), Holder<int>::value, guarded().c_str(), constructions);
  set_up();
  const int first = launch<1>();
  std::printf("%d %d\n", first, launch<2>());
  std::printf("%d %d %d\n", Width<7>::kValue, special<7>(), calls_special<7>());
}
