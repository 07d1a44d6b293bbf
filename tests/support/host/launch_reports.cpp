// Passes the launches of the stand-in for the runtime on to the stand-in for the driver.
#include <cstddef>
#include <cstdlib>
#include <cstring>

extern "C" {

void create_context();
void load_module(const char* cubin, std::size_t bytes);
void launch(const char* kernel);

void report_launch(const char* kernel) {
  if (std::getenv("CUDA_INJECTION64_PATH") == nullptr) return;
  [[maybe_unused]] static const bool is_started =
      (create_context(), load_module(kernel, std::strlen(kernel)), true);
  launch(kernel);
}
}
