#include "safety/platform/libc.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "safety/platform/loaded_code.h"

namespace belay::libc {

using ForkHandler = void (*)();

extern "C" {
[[gnu::weak]] extern const r_debug list_of_glibc asm("_r_debug");
[[gnu::weak]] extern const r_debug* const list_of_musl asm("_dl_debug_addr");
[[gnu::weak]] const char* release_of_glibc() asm("gnu_get_libc_version");
[[gnu::weak]] int atfork_of_glibc(ForkHandler before, ForkHandler in_parent, ForkHandler in_child,
                                  void* owner) asm("__register_atfork");
}

namespace {

// Whatever another library interposes. musl answers to any name that starts so.
void* own_function_of_musl(const char* name) { return dlsym(dlopen("libc.so", RTLD_LAZY), name); }

}  // namespace

// Not by a name of glibc's, since gcompat has those.
bool is_musl() { return &list_of_musl != nullptr; }

void look_up() {
  if (!is_musl()) return;
  musl.sigaction = reinterpret_cast<Sigaction*>(own_function_of_musl("sigaction"));
  musl.code = code_around(reinterpret_cast<void*>(musl.sigaction));
  // A short private function calls main, and lies beside this one.
  constexpr int64_t kBeside = 64;
  const Address start = Address::of(own_function_of_musl("__libc_start_main"));
  musl.caller_of_main = {start - kBeside, start + (2 * kBeside)};
}

const link_map* first_link() { return is_musl() ? list_of_musl->r_map : list_of_glibc.r_map; }

void* open_loaded(const char* name, int flags) {
  if (!is_musl()) return dlopen(name, RTLD_LAZY | RTLD_NOLOAD | flags);
  // musl would open the file to compare inodes. Its handles are the entries of its list, and one that it has
  // shown is never unloaded, nor is any before it.
  const char* listed = nullptr;
  for_each_loaded_file([&](const dl_phdr_info& file) {
    const std::string_view path = file.dlpi_name;
    if (path == name || path.substr(path.rfind('/') + 1) == name) listed = file.dlpi_name;
    return listed != nullptr;
  });
  if (listed == nullptr) return nullptr;
  link_map* link = list_of_musl->r_map;
  while (link->l_name != listed) link = link->l_next;
  return link;
}

// glibc's pthread_atfork is linked in statically, and calls a name that musl lacks.
void call_around_forks(ForkHandler before, ForkHandler after) {
  using Atfork = int(ForkHandler, ForkHandler, ForkHandler);
  if (is_musl()) {
    reinterpret_cast<Atfork*>(own_function_of_musl("pthread_atfork"))(before, after, after);
  } else {
    atfork_of_glibc(before, after, after, nullptr);
  }
}

// In these releases, trying a read-write lock can leave its waiters asleep for good (glibc bug 23844).
bool can_try_rwlocks() {
  return is_musl() || strverscmp(release_of_glibc(), "2.25") < 0 ||
         strverscmp(release_of_glibc(), "2.30") >= 0;
}

bool wraps_other_allocator(std::string_view name, Address function) {
  constexpr auto kWrappers =
      std::to_array<std::string_view>({"calloc", "posix_memalign", "memalign", "valloc"});
  return musl.code.contains(function) && std::ranges::count(kWrappers, name) > 0;
}

}  // namespace belay::libc
