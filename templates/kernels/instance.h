// What a unit of device code tells the rest of its library about one instantiation.
#pragma once

#include <cstdint>

struct CUstream_st;

namespace ks {

struct Arch {
  std::uint16_t sm;
  char suffix;  // 'a', 'f' or 0
  bool ptx;

  // CUDA's compatibility rules. Machine code, and PTX for a family, stay within a major version.
  constexpr bool runs_on(int device_sm) const {
    if (suffix == 'a') return device_sm == sm;
    return device_sm >= sm && ((ptx && suffix == 0) || device_sm / 10 == sm / 10);
  }
};

// A list of architectures ends with one whose `sm` is 0.
inline bool any_runs_on(const Arch* archs, int device_sm) {
  for (; archs->sm != 0; ++archs) {
    if (archs->runs_on(device_sm)) return true;
  }
  return false;
}

// It has a kernel or a launcher.
struct Instance {
  const void* kernel;
  const Arch* archs;
  // Takes the address of each argument, and returns a status.
  std::int32_t (*launcher)(const void* const* arguments, CUstream_st* stream);
};

}  // namespace ks
