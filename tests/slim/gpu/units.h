// Lists the units that were linked into the program.
#pragma once

#include <map>
#include <string>

struct Unit {
  const void* kernel;
  const void* variable;
};

inline std::map<std::string, Unit>& units() {
  static std::map<std::string, Unit> all;
  return all;
}
