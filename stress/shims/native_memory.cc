// The native methods of workloads/measured/NativeMemory.java.

#include <dlfcn.h>
#include <fcntl.h>
#include <jni.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

namespace {

constexpr size_t kMegabyte = 1 << 20;
constexpr int kUsable = PROT_READ | PROT_WRITE;

// Otherwise the compiler drops an allocation that nobody uses.
void* escaped(void* block) {
  asm volatile("" : "+r"(block) : : "memory");
  return block;
}

// As libraries with a choice of allocators have it.
void (*volatile free_in_data)(void*) = free;

void* by_posix_memalign(size_t size) {
  void* block = nullptr;
  return posix_memalign(&block, 64, size) == 0 ? block : nullptr;
}

void* by_strdup(size_t size) {
  static std::array<char, kMegabyte> text;
  std::memset(text.data(), 'x', size - 1);
  return strdup(text.data());
}

char* map_anonymous(void* place, size_t size, int protection) {
  return static_cast<char*>(
      mmap(place, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | (place != nullptr ? MAP_FIXED : 0), -1, 0));
}

void leak_megabyte() { escaped(malloc(kMegabyte)); }

}  // namespace

extern "C" {

// Each way allocates one block of a megabyte.
JNIEXPORT void Java_NativeMemory_allocate(JNIEnv* /*jni*/, jclass /*type*/, jint way, jboolean keep) {
  using Allocate = void* (*)(size_t);
  constexpr auto kWays = std::to_array<Allocate>({
      [](size_t size) { return escaped(malloc(size)); },
      [](size_t size) { return escaped(calloc(size / 8, 8)); },
      [](size_t size) { return escaped(realloc(escaped(malloc(0)), size)); },
      by_posix_memalign,
      [](size_t size) { return escaped(aligned_alloc(64, size)); },
      [](size_t size) { return escaped(memalign(64, size)); },
      by_strdup,
  });
  if (static_cast<size_t>(way) == kWays.size()) {
    auto* block = static_cast<char*>(escaped(new char[kMegabyte]));
    if (keep == JNI_FALSE) delete[] block;
    return;
  }
  void* block = escaped(kWays.at(way)(kMegabyte));
  if (keep == JNI_FALSE) way % 2 == 0 ? free(block) : free_in_data(block);
}

JNIEXPORT void Java_NativeMemory_allocateMany(JNIEnv* /*jni*/, jclass /*type*/, jint count, jint size,
                                              jboolean keep) {
  for (int i = 0; i < count; ++i) {
    void* block = escaped(malloc(size));
    if (keep == JNI_FALSE) free(block);
  }
}

// It maps 96 + 48 + 12 + 24 megabytes, of which 64 + 24 + 24 stay.
JNIEXPORT void Java_NativeMemory_map(JNIEnv* /*jni*/, jclass /*type*/) {
  munmap(map_anonymous(nullptr, 96 * kMegabyte, kUsable) + (32 * kMegabyte), 32 * kMegabyte);

  char* reserved = map_anonymous(nullptr, 1024 * kMegabyte, PROT_NONE);
  map_anonymous(reserved, 48 * kMegabyte, kUsable);
  for (int twice = 0; twice < 2; ++twice) map_anonymous(reserved, 24 * kMegabyte, PROT_NONE);

  escaped(mremap(map_anonymous(nullptr, 12 * kMegabyte, kUsable), 12 * kMegabyte, 24 * kMegabyte,
                 MREMAP_MAYMOVE));

  const int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  escaped(mmap(nullptr, 16 * kMegabyte, PROT_READ, MAP_PRIVATE, file, 0));
  close(file);
}

void keep_one_of_two() {
  leak_megabyte();
  free(escaped(malloc(kMegabyte)));
}

JNIEXPORT void Java_NativeMemory_runCopy(JNIEnv* jni, jclass /*type*/, jstring path) {
  const char* text = jni->GetStringUTFChars(path, nullptr);
  void* library = dlopen(text, RTLD_LAZY);
  jni->ReleaseStringUTFChars(path, text);
  reinterpret_cast<void (*)()>(dlsym(library, "keep_one_of_two"))();
  dlclose(library);
}

void leak_in_handler(int /*signal*/) {
  leak_megabyte();
  escaped(nullptr);  // Keeps this frame.
}

void leak_at_thread_end(void* /*value*/) {
  leak_megabyte();
  escaped(nullptr);
}

// A megabyte each, in a handler on its own stack, at a thread's end and in a child. False if errno or the
// child came to harm.
JNIEXPORT jboolean Java_NativeMemory_allocateInOddPlaces(JNIEnv* /*jni*/, jclass /*type*/) {
  static std::array<char, 64 << 10> alternate;
  const stack_t stack{.ss_sp = alternate.data(), .ss_size = alternate.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = leak_in_handler;
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGURG, &action, nullptr);
  raise(SIGURG);

  static pthread_key_t key;
  pthread_key_create(&key, leak_at_thread_end);
  pthread_t thread{};
  pthread_create(
      &thread, nullptr, [](void*) -> void* { return pthread_setspecific(key, &key), nullptr; }, nullptr);
  pthread_join(thread, nullptr);

  const pid_t child = fork();
  if (child == 0) {
    leak_megabyte();
    _exit(0);
  }
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;

  errno = EDOM;
  free(escaped(malloc(kMegabyte)));
  const bool kept = errno == EDOM;
  const bool failed = escaped(malloc(SIZE_MAX / 2)) == nullptr && errno == ENOMEM;
  return status == 0 && kept && failed ? JNI_TRUE : JNI_FALSE;
}

// As a parser or a cache does: three allocations for each entry, and little else.
JNIEXPORT void Java_NativeMemory_buildTables(JNIEnv* /*jni*/, jclass /*type*/, jint tables) {
  for (int round = 0; round < tables; ++round) {
    std::map<std::string, std::string> table;
    for (unsigned entry = 0; entry < 1000; ++entry)
      table.emplace(std::to_string(entry * 2654435761U) + " is the entry's key",
                    std::string(16 + (entry % 400), 'x'));
    escaped(&table);
  }
}

}  // extern "C"
