// Stands in for the CUDA runtime, and prints the containers as the driver would find them. It also
// uses what a careless rewrite would break: unwinding, thread-local storage and constant tables.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

asm(R"(.pushsection .rodata
.balign 8
in_table: .incbin "array.fatbin"
.balign 8
in_code: .incbin "array.fatbin"
.popsection)");
extern "C" [[gnu::visibility("hidden")]] const char in_table[], in_code[];

namespace {

const char* volatile pointer_to_array = in_table;
thread_local volatile int own = 40;

std::vector<const char*>& registered() {
  static std::vector<const char*> containers;
  return containers;
}

template <class Field>
Field field(const char* at) {
  Field value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// Prints a line with each entry's target and a checksum of its bytes.
[[gnu::noinline]] void describe(const char* container) {
  if (field<std::uint32_t>(container) != 0xBA55ED50) throw std::runtime_error("no container");
  const char* const end = container + 16 + field<std::uint64_t>(container + 8);
  for (const char* entry = container + 16; entry < end;) {
    const char* const next =
        entry + field<std::uint32_t>(entry + 4) + field<std::uint64_t>(entry + 8);
    const auto flags = field<std::uint64_t>(entry + 0x28);
    std::printf("%s_%u%s:", entry[0] == 1 ? "compute" : "sm", field<std::uint32_t>(entry + 0x1c),
                flags & 0x100000 ? "a" : (flags & 0x200000 ? "f" : ""));
    unsigned sum = 0;
    while (entry < next) sum = sum * 31 + static_cast<unsigned char>(*entry++);
    std::printf("%x ", sum);
  }
  std::puts("");
}

}  // namespace

extern "C" {

void** __cudaRegisterFatBinary(const char* wrapper) {
  registered().push_back(field<const char*>(wrapper + 8));
  return nullptr;
}

// nvcc's code refers to these, and nothing here depends on them.
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterFunction() {}
void __cudaRegisterVar() {}
void __cudaInitModule() {}
void __cudaPopCallConfiguration() {}
void __cudaGetKernel() {}
void __cudaLaunchKernel() {}

void probe_registered() {
  for (const char* container : registered()) describe(container);
}

int probe() {
  probe_registered();
  describe(pointer_to_array);
  describe(in_code);
  try {
    describe("not a container");
  } catch (const std::exception& error) {
    std::printf("%s, %d\n", error.what(), own + 2);
  }
  return 0;
}
}
