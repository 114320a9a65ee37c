// libunwind's static archives are no way round loading it: they are not position-independent, and replace
// the C++ runtime's unwinder.

#include <libunwind-ptrace.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <array>
#include <map>
#include <memory>
#include <span>

#include "agent/bridge/services.h"
#include "agent/plumbing/deadline.h"
#include "agent/plumbing/descriptor.h"
#include "safety/platform/machine.h"

namespace belay::bridge {
namespace {

constexpr std::chrono::milliseconds kTimeToStop{500};

struct Libunwind {
  decltype(&_UPT_accessors) ptrace_accessors = BELAY_LOOK_UP(_UPT_accessors);
  decltype(&_UPT_create) create_context = BELAY_LOOK_UP(_UPT_create);
  decltype(&_UPT_destroy) destroy_context = BELAY_LOOK_UP(_UPT_destroy);
  decltype(&unw_create_addr_space) create_space = BELAY_LOOK_UP(unw_create_addr_space);
  decltype(&unw_destroy_addr_space) destroy_space = BELAY_LOOK_UP(unw_destroy_addr_space);
  decltype(&unw_set_caching_policy) set_caching = BELAY_LOOK_UP(unw_set_caching_policy);
  decltype(&unw_init_remote) begin = BELAY_LOOK_UP(unw_init_remote);
  decltype(&unw_step) step = BELAY_LOOK_UP(unw_step);
  decltype(&unw_get_reg) get_register = BELAY_LOOK_UP(unw_get_reg);
  decltype(&unw_get_proc_name) get_name = BELAY_LOOK_UP(unw_get_proc_name);
  decltype(&unw_get_proc_info) get_function = BELAY_LOOK_UP(unw_get_proc_info);
};

// Holds one thread still. PTRACE_SEIZE sends no SIGSTOP, so a tracer that dies leaves nothing behind.
class HeldThread {
 public:
  explicit HeldThread(pid_t id) : id_(id) {
    if (ptrace(PTRACE_SEIZE, id, nullptr, nullptr) != 0 ||
        ptrace(PTRACE_INTERRUPT, id, nullptr, nullptr) != 0) {
      problem_ = "cannot be traced: " + error_text(errno);
      return;
    }
    const Deadline deadline = after(kTimeToStop);
    int status = 0;
    while (waitpid(id, &status, __WALL | WNOHANG) == 0 && Deadline::clock::now() < deadline) usleep(100);
    if (!WIFSTOPPED(status)) problem_ = "did not stop: it has exited, or cannot be interrupted in the kernel";
    // If a signal stopped it first, the thread must still get that signal.
    if (WIFSTOPPED(status) && (status >> 16) == 0) signal_ = WSTOPSIG(status);
  }
  HeldThread(const HeldThread&) = delete;
  HeldThread& operator=(const HeldThread&) = delete;
  ~HeldThread() { ptrace(PTRACE_DETACH, id_, nullptr, signal_); }

  const std::string& problem() const { return problem_; }

 private:
  pid_t id_;
  intptr_t signal_ = 0;
  std::string problem_;
};

bool is_in_a_file(uint64_t pc, std::span<const std::string> bounds) {
  for (size_t at = 0; at + 1 < bounds.size(); at += 2) {
    if (pc >= number<uint64_t>(bounds[at]) && pc < number<uint64_t>(bounds[at + 1])) return true;
  }
  return false;
}

// libunwind leaves the signature on another process's return addresses, so it is taken off whatever is read
// that points into a file without one. The readers are passed nothing of ours.
class Unsigning {
 public:
  static inline std::span<const std::string> file_bounds;

  static unw_accessors_t over(const unw_accessors_t* ptrace) {
    original_ = ptrace;
    unw_accessors_t readers = *ptrace;
    readers.access_mem = read<&unw_accessors_t::access_mem>;
    readers.access_reg = read<&unw_accessors_t::access_reg>;
    return readers;
  }

 private:
  template <auto kReader, typename Where>
  static int read(unw_addr_space_t space, Where where, unw_word_t* word, int writes, void* context) {
    const int status = (original_->*kReader)(space, where, word, writes, context);
    const uint64_t bare = status == 0 ? machine::without_signature(Address(*word)).value() : 0;
    if (status == 0 && bare != *word && is_in_a_file(bare, file_bounds)) *word = bare;
    return status;
  }

  static inline const unw_accessors_t* original_ = nullptr;
};

class Unwinder {
 public:
  Unwinder() { api_.set_caching(space_.get(), UNW_CACHE_GLOBAL); }

  Fields stack_of(pid_t thread, int most_frames, std::span<const std::string> file_bounds) {
    Unsigning::file_bounds = file_bounds;
    const HeldThread held(thread);
    if (!held.problem().empty()) return {held.problem()};
    const std::unique_ptr<void, void (*)(void*)> context(api_.create_context(thread), api_.destroy_context);
    unw_cursor_t cursor;
    if (api_.begin(&cursor, space_.get(), context.get()) != 0) return {"has no readable registers"};
    Fields answer{""};
    for (int depth = 0; depth < most_frames; ++depth) {
      unw_word_t pc = 0;
      api_.get_register(&cursor, UNW_REG_IP, &pc);
      // Generated code has no unwind tables, and a guess would read as a fact.
      const bool in_file = is_in_a_file(pc, file_bounds);
      const Place place = in_file ? place_of(cursor, pc) : Place{};
      answer.insert(answer.end(), {std::to_string(pc), place.name, std::to_string(place.offset)});
      if (!in_file || api_.step(&cursor) <= 0) break;
    }
    return answer;
  }

 private:
  struct Place {
    std::string name;
    unw_word_t offset = 0;
  };

  // libunwind reads a whole symbol table for each name. In a stripped file it gives the nearest export.
  const Place& place_of(unw_cursor_t& cursor, uint64_t pc) {
    const auto [entry, is_new] = places_.try_emplace(pc);
    std::array<char, 1024> name{};
    unw_word_t offset = 0;
    unw_proc_info_t function{};
    if (is_new && api_.get_name(&cursor, name.data(), name.size(), &offset) == 0 &&
        api_.get_function(&cursor, &function) == 0 && pc - offset >= function.start_ip) {
      entry->second = {name.data(), offset};
    }
    return entry->second;
  }

  Libunwind api_;
  unw_accessors_t readers_ = Unsigning::over(api_.ptrace_accessors);
  std::unique_ptr<unw_addr_space, void (*)(unw_addr_space_t)> space_{api_.create_space(&readers_, 0),
                                                                     api_.destroy_space};
  std::map<uint64_t, Place> places_;
};

}  // namespace

Result<Service> open_libunwind() {
  for (const char* name :
       {"libunwind-" BELAY_EXPAND_AND_QUOTE(UNW_TARGET) ".so.8", "libunwind-ptrace.so.0"}) {
    if (const Status loaded = load(name); !loaded) return loaded.error();
  }
  setsid();  // Job control must not suspend it while it holds a thread.
  return Service([unwinder = std::make_shared<Unwinder>()](const Fields& request) {
    return unwinder->stack_of(number<pid_t>(request[0]), number<int>(request[1]),
                              std::span(request).subspan(2));
  });
}

}  // namespace belay::bridge
