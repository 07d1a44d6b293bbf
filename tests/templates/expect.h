/* What the C and C++ callers share. */
#pragma once
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition)                                             \
  do {                                                                \
    if (!(condition)) {                                               \
      fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
      exit(1);                                                        \
    }                                                                 \
  } while (0)

/* demo::AttendParams */
typedef struct {
  long row_stride;
  int* chosen;
  int head_dim;
  int window;
  const float* slopes;
} AttendParams;

/* The head that dispatch.yaml builds for a request, or 0. */
static inline int expected_head(int sm, int alibi_support, AttendParams params, int value) {
  const int dim = params.head_dim;
  const int head = dim <= 64 ? 64 : dim <= 128 ? 128 : dim <= 256 && sm >= 90 ? 256 : 0;
  if (value != head && !(head == 64 && value == 256)) return 0;
  if (params.slopes != NULL && (params.window != 0 || !alibi_support)) return 0;
  return head;
}

/* Steps through dtype, head_dim, value, window and slopes. Returns 0 past the last. */
static inline int attend_request(int index, int* dtype, AttendParams* params, int* value) {
  static const int dims[] = {1, 64, 65, 128, 129, 256, 257};
  static const int values[] = {-1, 32, 64, 128, 256};
  static const float slope = 0;
  *dtype = index % 2 ? KS_BF16 : KS_F16;
  params->window = index / 2 % 2 * 7;
  params->slopes = index / 4 % 2 ? &slope : NULL;
  *value = values[index / 8 % 5];
  params->head_dim = dims[index / 40 % 7];
  return index < 280;
}
