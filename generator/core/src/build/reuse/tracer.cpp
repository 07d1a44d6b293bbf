// This library is preloaded into nvcc and its children. In those that preprocess, it appends each
// path that is opened or examined to the file that KERNSMITH_LOOKUPS names. A record is `+` if the
// path exists or `-` if not, then the path, then a zero byte.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static const char* log_path;

// glibc gives a constructor the program's arguments.
__attribute__((constructor)) static void start(int count, char** arguments) {
  for (int i = 1; i < count; ++i) {
    if (strcmp(arguments[i], "-E") == 0) log_path = getenv("KERNSMITH_LOOKUPS");
  }
}

static int logged(const char* path, int result) {
  if (log_path == nullptr) return result;
  const int cause = errno;
  char outcome = result < 0 ? '-' : '+';
  const iovec record[] = {{&outcome, 1}, {const_cast<char*>(path), strlen(path) + 1}};
  const int log = openat(AT_FDCWD, log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
  // A log with a gap must not pass for a whole one.
  if (writev(log, record, 2) != static_cast<ssize_t>(1 + record[1].iov_len)) unlink(log_path);
  close(log);
  errno = cause;
  return result;
}

// Each replacement gets its name from an asm label, because the system's headers may redirect or
// define the plain name.
#define REPLACE(name, ...)                              \
  extern "C" int traced_##name(__VA_ARGS__) asm(#name); \
  int traced_##name(__VA_ARGS__)
#define REAL(name) reinterpret_cast<decltype(&traced_##name)>(dlsym(RTLD_NEXT, #name))

#define TRACE_OPEN(name)                                                    \
  REPLACE(name, const char* path, int flags, ...) {                         \
    va_list rest;                                                           \
    va_start(rest, flags);                                                  \
    const int result = REAL(name)(path, flags, va_arg(rest, mode_t));       \
    va_end(rest);                                                           \
    return (flags & O_ACCMODE) == O_RDONLY ? logged(path, result) : result; \
  }
TRACE_OPEN(open)
TRACE_OPEN(open64)

#define TRACE_STAT(name) \
  REPLACE(name, const char* path, void* status) { return logged(path, REAL(name)(path, status)); }
TRACE_STAT(stat)
TRACE_STAT(stat64)

// Programs built for glibc before 2.33 call these instead.
#define TRACE_OLD_STAT(name)                                   \
  REPLACE(name, int version, const char* path, void* status) { \
    return logged(path, REAL(name)(version, path, status));    \
  }
TRACE_OLD_STAT(__xstat)
TRACE_OLD_STAT(__xstat64)
