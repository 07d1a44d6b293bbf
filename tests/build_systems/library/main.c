#include <stdio.h>

#include "probe.h"

int number_1(void) __asm__("_Z6numberILi1EEiv");

int main(void) {
  printf("%d %d\n", number_1(), probe_prepare());
  return 0;
}
