#pragma once
#include "outer.h"

// From libresolv and libstdc++, so a program links only if it is given both.
extern "C" unsigned ns_get16(const unsigned char*);

template <int N>
int number() {
  unsigned char* bytes = new unsigned char[2]{0, BASE + N};
  const int value = ns_get16(bytes);
  delete[] bytes;
  return value;
}
