// Counts lines in memory, and appends them to a file that many processes share.
#pragma once

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "library.h"

namespace ks {

// A line is written at its first call, and again each time that its count has doubled. So a process
// that is killed loses no line, and less than half of any count. A static object of this class
// needs no constructor, since all zeros is its initial state.
class UsageFile {
 public:
  static constexpr std::size_t kLongestLine = 8192;

  bool is_named() {
    const Lock lock(*this);
    if (!has_looked_) find_path();
    has_looked_ = true;
    return path_ != nullptr;
  }

  // Counts one call. `line` is a JSON object without its count and its closing brace. Once the
  // table has many lines, a new one is cut to its first `essential` bytes.
  void count(char* line, std::size_t essential) {
    const Lock lock(*this);
    Slot* slot = find(line);
    if (slot->line == nullptr && used_ >= kMostWholeLines) {
      line[essential] = '\0';
      slot = find(line);
    }
    if (slot->line == nullptr && used_ < kMostLines) {
      slot->line = strdup(line);
      used_ += slot->line != nullptr;
    }
    Slot unlisted{line, 0, 0};
    if (slot->line == nullptr) slot = &unlisted;
    if (++slot->unwritten >= slot->written) append(slot, 1);
  }

  void flush() {
    if (__atomic_load_n(&slots_, __ATOMIC_ACQUIRE) == nullptr) return;
    const Lock lock(*this);
    append(slots_, kSlots);
  }

 private:
  // The hash table has a fixed size, which bounds the memory that recording takes.
  static constexpr std::size_t kSlots = 1 << 14;
  // Once this many slots are used, new lines lose their sizes, which leaves room for new requests.
  static constexpr std::size_t kMostWholeLines = kSlots / 2;
  // Some slots stay empty so that a search always ends. Further lines are written at every call.
  static constexpr std::size_t kMostLines = kSlots * 7 / 8;

  struct Slot {
    const char* line;
    std::uint64_t written, unwritten;
  };

  // This spin lock holds its process's id, so that a forked child can take a lock that it inherited
  // while another thread held it.
  struct Lock {
    explicit Lock(UsageFile& file) : file(file) {
      const pid_t self = getpid();
      while (__atomic_exchange_n(&file.holder_, self, __ATOMIC_ACQUIRE) == self) sched_yield();
      // A forked child forgets the counts that it inherited, since the parent writes those.
      for (std::size_t at = 0; file.owner_ != self && file.slots_ && at < kSlots; ++at) {
        file.slots_[at].written = file.slots_[at].unwritten = 0;
      }
      file.owner_ = self;
    }
    ~Lock() { __atomic_store_n(&file.holder_, 0, __ATOMIC_RELEASE); }
    UsageFile& file;
  };

  // The path is made absolute, since the program may later change its working directory.
  void find_path() {
    const char* name = secure_getenv("KERNSMITH_RECORD");
    if (name == nullptr || *name == '\0') return;
    char* folder = *name == '/' ? nullptr : getcwd(nullptr, 0);
    auto* slots = static_cast<Slot*>(std::calloc(kSlots, sizeof(Slot)));
    if (!slots || asprintf(&path_, "%s%s%s", folder ? folder : "", folder ? "/" : "", name) < 0) {
      path_ = nullptr;
      complain(name);
    }
    std::free(folder);
    __atomic_store_n(&slots_, slots, __ATOMIC_RELEASE);
  }

  Slot* find(const char* line) {
    std::uint32_t hash = 0x811c9dc5;
    for (const char* at = line; *at != '\0'; ++at) hash = (hash ^ *at) * 0x01000193;
    for (hash ^= hash >> 16;; ++hash) {
      Slot& slot = slots_[hash % kSlots];
      if (slot.line == nullptr || std::strcmp(slot.line, line) == 0) return &slot;
    }
  }

  void append(Slot* slots, std::size_t count) {
    const int file = open(path_, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0) complain(path_);
    // The file is locked because O_APPEND alone is not atomic over NFS.
    while (file >= 0 && flock(file, LOCK_EX) != 0 && errno == EINTR) continue;
    if (file >= 0 && !end_last_line(file)) complain(path_);
    for (Slot* slot = slots; slot < slots + count; ++slot) {
      if (slot->unwritten == 0) continue;
      if (file >= 0 && !write_line(file, *slot)) complain(path_);
      slot->written += slot->unwritten;
      slot->unwritten = 0;
    }
    if (file < 0) return;
    // The lock is released before the file is closed, since a child that another thread forked
    // meanwhile would otherwise keep it.
    flock(file, LOCK_UN);
    close(file);
  }

  // Adds a newline if an editor has left the file without one. The file is opened again to read it,
  // since `file` is only for writing, as a pipe must be.
  bool end_last_line(int file) const {
    const off_t size = lseek(file, 0, SEEK_END);
    const int reader = size > 0 ? open(path_, O_RDONLY | O_CLOEXEC) : -1;
    if (reader < 0) return true;
    char last;
    const bool lacks_newline = pread(reader, &last, 1, size - 1) == 1 && last != '\n';
    close(reader);
    return !lacks_newline || write(file, "\n", 1) == 1;
  }

  // If the disk is full, the file is truncated so that no part of the line stays behind.
  static bool write_line(int file, const Slot& slot) {
    char text[kLongestLine + 32];
    const int length =
        std::snprintf(text, sizeof text, "%s,\"count\":%" PRIu64 "}\n", slot.line, slot.unwritten);
    const off_t start = lseek(file, 0, SEEK_END);
    for (int done = 0; done < length;) {
      const ssize_t more = write(file, text + done, length - done);
      if (more < 0 && errno == EINTR) continue;
      if (more < 0) {
        const int cause = errno;
        if (done > 0 && ftruncate(file, start) != 0) return false;
        errno = cause;
        return false;
      }
      done += more;
    }
    return true;
  }

  void complain(const char* path) {
    if (has_complained_) return;
    has_complained_ = true;
    std::fprintf(stderr, KS_LIBRARY ": cannot record to %s (KERNSMITH_RECORD): %s\n", path,
                 std::strerror(errno));
  }

  pid_t holder_, owner_;
  bool has_looked_, has_complained_;
  char* path_;
  Slot* slots_;
  std::size_t used_;
};

}  // namespace ks
