#include <cstdio>

#include "probe.cuh"
#include "probe.h"

int main() { std::printf("%d %d\n", number<1>(), probe_prepare()); }
