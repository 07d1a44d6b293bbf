/* Prints the statuses of calls into `tiny`, and with -DBOTH into `other` too. */
#include <stdio.h>

#include "tiny.h"
#ifdef BOTH
#include "other.h"
#endif

#define SHOW(library, call)                                 \
  do {                                                      \
    ks_status status = call;                                \
    printf("%d %s\n", (int)status, library##_last_error()); \
  } while (0)

int main(void) {
  /* The test hides every GPU, so these are never read. */
  static float memory[3][4];
  const int64_t four = 4, three = 3;
  ks_tensor out = ks_view(memory[0], KS_F32, 0, 1, &four, NULL);
  ks_tensor in = ks_view(memory[1], KS_F32, 0, 1, &four, NULL);
  ks_tensor shorter = ks_view(memory[2], KS_F32, 0, 1, &three, NULL);

  SHOW(tiny, tiny_times(TINY_OP_MUL, &out, &in, &in, NULL, NULL, 0, NULL));
  SHOW(tiny, tiny_times(TINY_OP_ADD, &out, &in, &in, NULL, NULL, 0, NULL));
  SHOW(tiny, tiny_times(TINY_OP_MUL, &out, &in, &shorter, NULL, NULL, 0, NULL));
#ifdef BOTH
  SHOW(other, other_times(OTHER_OP_MUL, NULL, &in, &in, NULL, NULL, 0, NULL));
  printf("%s\n", tiny_last_error());
#endif
  return 0;
}
