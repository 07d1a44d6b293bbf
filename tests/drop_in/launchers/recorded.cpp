// Checks what each call asks of the runtime.
#include "as_is.h"
#include "context.h"
#include "expect.h"
#include "recording.h"

using namespace recording;

int main() {
  const auto x = reinterpret_cast<int*>(0x10000);
  const auto stream = reinterpret_cast<cudaStream_t>(0x77);
  EXPECT(as_is_stream_first(x, 1, nullptr, 0, stream) == KS_OK);
  EXPECT(launches.back().stream == stream && waits.empty());

  EXPECT(as_is_no_stream(x, 1, nullptr, 0, nullptr) == KS_OK && waits.empty());
  EXPECT(as_is_no_stream(x, 1, nullptr, 0, stream) == KS_OK);
  const decltype(waits) both_ways = {{cudaStreamLegacy, stream}, {stream, cudaStreamLegacy}};
  EXPECT(waits == both_ways);
  capturing = stream;
  launches.clear();
  EXPECT(as_is_no_stream(x, 1, nullptr, 0, stream) == KS_INVALID_ARGUMENT && launches.empty());

  Context context;
  EXPECT(as_is_with_context(&context, x, nullptr, 0, stream) == KS_OK);
  EXPECT(context.calls == 1 && context.seen_at == &context && launches.back().stream == stream);

  EXPECT(as_is_fill(x, 37, nullptr, 0, stream) == KS_OK && launches.back().grid.x == 37);
  EXPECT(as_is_cluster_size(x, 4, nullptr, 0, stream) == KS_OK);
  EXPECT(launches.back().cluster.x == 4 && launches.back().cluster.y == 2);
  EXPECT(!launches.back().is_cooperative);
  for (const int width : {0, 3, 16}) {
    EXPECT(as_is_cluster_size(x, width, nullptr, 0, stream) == KS_INVALID_SHAPE);
  }
  EXPECT(as_is_count_blocks(x, 5, nullptr, 0, stream) == KS_OK && launches.back().is_cooperative);
  EXPECT(!launches.back().starts_early);

  EXPECT(as_is_double_and_add(x, 1, nullptr, 0, stream) == KS_OK && launches.back().starts_early);
  // Code for sm_80 has no way to wait, so it must not start early.
  device = 1;
  EXPECT(as_is_double_and_add(x, 1, nullptr, 0, stream) == KS_OK && !launches.back().starts_early);
}
