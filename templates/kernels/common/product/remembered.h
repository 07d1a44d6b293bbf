// Keeps the answers of a search, which takes longer than a launch.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace ks::mm {

inline std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  return (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
}

// Gives `search()`, or what it gave for the same `key` before. Each thread keeps recent answers for
// each place that calls this.
template <class Key, class Search>
auto remembered(const Key& key, Search search) {
  static_assert(std::has_unique_object_representations_v<Key> && sizeof(Key) % 8 == 0);
  constexpr int kSetBits = 5, kWays = 8;
  struct Set {
    std::uint64_t hashes[kWays];
    Key keys[kWays];
    decltype(search()) answers[kWays];
    unsigned added;
  };
  static __thread Set sets[1 << kSetBits];
  std::uint64_t words[sizeof(Key) / 8], hash = 0;
  std::memcpy(words, &key, sizeof key);
  for (const std::uint64_t word : words) hash = mixed(hash, word);
  Set& set = sets[hash >> (64 - kSetBits)];
  for (unsigned way = 0; way < kWays && way < set.added; ++way) {
    if (set.hashes[way] == hash && std::memcmp(&set.keys[way], &key, sizeof key) == 0)
      return set.answers[way];
  }
  const auto answer = search();
  const unsigned way = set.added++ % kWays;
  set.hashes[way] = hash;
  set.keys[way] = key;
  return set.answers[way] = answer;
}

}  // namespace ks::mm
