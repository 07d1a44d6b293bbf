// The project's own instantiation is weak, as a stub is.
#include "instances.h"

template <int N>
int run() {
  return 700;
}

template int run<7>();
