// Stands in for libcuda.so.1 and for CUPTI, with the layouts and numbers of NVIDIA's headers.
#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace {

void (*subscriber)(void*, unsigned, unsigned, const void*);

struct Module {
  std::uint32_t id;
  std::size_t bytes;
  const char* cubin;
};

struct Resource {
  void *context, *stream;
  const Module* module;
};

struct Call {
  unsigned site;
  const char* function;
  const void *arguments, *status;
  const char* kernel;
};

}  // namespace

extern "C" {

int cuModuleGetLoadingMode(int* mode) {
  *mode = std::strcmp(std::getenv("CUDA_MODULE_LOADING"), "EAGER") ? 2 : 1;
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int) {
  *value = attribute == 75 ? 9 : 0;
  return 0;
}

int cuptiSubscribe(void**, decltype(subscriber) callback, void*) {
  if (std::getenv("CUPTI_IS_TAKEN")) return 39;
  subscriber = callback;
  return 0;
}

int cuptiGetResultString(int, const char** text) {
  *text = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED";
  return 0;
}

int cuptiEnableCallback() { return 0; }
int cuptiGetDeviceId() { return 0; }

int cuptiGetCallbackState(unsigned* is_on) {
  *is_on = !std::getenv("CUPTI_IS_DETACHED");
  return 0;
}

void create_context() {
  void* const agent = dlopen(std::getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
  reinterpret_cast<int (*)()>(dlsym(agent, "InitializeInjection"))();
  const Resource context{};
  if (subscriber) subscriber(nullptr, 3, 1, &context);
}

void load_module(const char* cubin, std::size_t bytes) {
  const Module module{0, bytes, cubin};
  const Resource resource{nullptr, nullptr, &module};
  if (subscriber) subscriber(nullptr, 3, 6, &resource);
}

void launch(const char* kernel) {
  const Call call{1, "cuLaunchKernel", nullptr, nullptr, kernel};
  if (subscriber) subscriber(nullptr, 1, 307, &call);
}
}
