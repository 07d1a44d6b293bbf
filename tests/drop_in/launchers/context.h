#pragma once

struct Context {
  Context() = default;
  Context(const Context&) = delete;

  const void* seen_at = nullptr;
  long calls = 0;
};
