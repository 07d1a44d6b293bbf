// What a unit of device code tells the rest of its library about one instantiation.
#pragma once

#include <cstdint>

struct CUstream_st;

namespace ks {

// The GPUs of Jetson and DRIVE boards share no machine code with others of their major version.
constexpr bool is_tegra(int sm) {
  return sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 101;
}

struct Arch {
  std::uint16_t sm;
  char suffix;  // This is 'a', 'f' or 0, as in sm_90a.
  bool ptx;

  // Applies CUDA's compatibility rules. Machine code, and PTX for a family, run only within their
  // major version.
  constexpr bool runs_on(int device_sm) const {
    if (ptx && suffix == 0) return device_sm >= sm;
    if (suffix == 'a' || is_tegra(sm) || is_tegra(device_sm)) return device_sm == sm;
    return device_sm >= sm && device_sm / 10 == sm / 10;
  }
};

// A list of architectures ends with one whose `sm` is 0.
inline bool any_runs_on(const Arch* archs, int device_sm) {
  for (; archs->sm != 0; ++archs) {
    if (archs->runs_on(device_sm)) return true;
  }
  return false;
}

// An instance has either a kernel or a host launcher.
struct Instance {
  const void* kernel;
  const Arch* archs;
  // The launcher takes the address of each argument, and returns a status.
  std::int32_t (*launcher)(const void* const* arguments, CUstream_st* stream);
  // For a user's template that the library calls, this has the alignment that each parameter's
  // pointee needs.
  const std::uint32_t* alignments = nullptr;
};

}  // namespace ks
