// The native methods of workloads/hazards/Handlers.java.

#include <dlfcn.h>
#include <jni.h>
#include <link.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <ctime>

#include "safety/platform/test_machine.h"

namespace {

namespace machine = belay::machine;

using Handler = void (*)(int, siginfo_t*, void*);

void install(int number, Handler handler, int flags, struct sigaction* previous) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART | flags;
  sigaction(number, &action, previous);
}

volatile char* forbidden_page() {
  static void* page = nullptr;
  if (page == nullptr) page = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return static_cast<char*>(page);
}

struct Reporter {
  struct sigaction previous;
  std::atomic<int> own_faults;
};
std::array<Reporter, 2> reporters;
volatile char* reporters_page;

// Faults at byte `Which` of its page are its own, and it steps over them.
template <int Which>
void report(int number, siginfo_t* info, void* context) {
  if (info->si_addr != reporters_page + Which)
    return reporters[Which].previous.sa_sigaction(number, info, context);
  ++reporters[Which].own_faults;
  auto& interrupted = *static_cast<ucontext_t*>(context);
  machine::set_register(interrupted, machine::kPcOffset,
                        machine::pc_of(interrupted) + machine::kOneLoadBytes);
}
constexpr std::array<Handler, 2> kReporters = {report<0>, report<1>};

struct sigaction saved;
struct sigaction before_jumper;
sigjmp_buf landing;

timer_t sampler_timer;
std::atomic<int> samples_begun;
std::atomic<int> samples_ended;
uintptr_t profiler_begin;
uintptr_t profiler_size;

void start_timer(Handler handler) {
  constexpr itimerspec kEvery{{0, 200'000}, {0, 200'000}};
  install(SIGRTMIN + 4, handler, 0, nullptr);
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGRTMIN + 4;
  event._sigev_un._tid = gettid();
  timer_create(CLOCK_MONOTONIC, &event, &sampler_timer);
  timer_settime(sampler_timer, 0, &kEvery, nullptr);
}

int find_profiler(dl_phdr_info* file, size_t /*size*/, void* /*unused*/) {
  if (std::strstr(file->dlpi_name, "libbelay") == nullptr) return 0;
  for (int i = 0; i < file->dlpi_phnum; ++i) {
    if ((file->dlpi_phdr[i].p_flags & PF_X) == 0) continue;
    profiler_begin = file->dlpi_addr + file->dlpi_phdr[i].p_vaddr;
    profiler_size = file->dlpi_phdr[i].p_memsz;
  }
  return 1;
}

}  // namespace

extern "C" {

[[gnu::noinline]] void crash_for_real() { *reinterpret_cast<volatile char*>(uintptr_t{0xdead0}) = 0; }

void Java_Handlers_stepInFront(JNIEnv* /*env*/, jclass /*type*/, jint which) {
  reporters_page = forbidden_page();
  struct sigaction front{};
  sigaction(SIGSEGV, nullptr, &front);
  if (front.sa_sigaction != kReporters[which])
    install(SIGSEGV, kReporters[which], 0, &reporters[which].previous);
}

jint Java_Handlers_faultOnPurpose(JNIEnv* /*env*/, jclass /*type*/, jint which) {
  reporters[which].own_faults = 0;
  machine::one_load(reporters_page + which);
  return reporters[which].own_faults;
}

void Java_Handlers_save(JNIEnv* /*env*/, jclass /*type*/) { sigaction(SIGSEGV, nullptr, &saved); }
void Java_Handlers_restore(JNIEnv* /*env*/, jclass /*type*/) { sigaction(SIGSEGV, &saved, nullptr); }

void Java_Handlers_installJumper(JNIEnv* /*env*/, jclass /*type*/) {
  forbidden_page();
  const Handler jump = [](int number, siginfo_t* info, void* context) {
    if (info->si_addr == forbidden_page()) siglongjmp(landing, 1);
    before_jumper.sa_sigaction(number, info, context);
  };
  install(SIGSEGV, jump, SA_NODEFER, &before_jumper);
}

jint Java_Handlers_jumpOutOfFault(JNIEnv* /*env*/, jclass /*type*/) {
  sigset_t before{};
  sigset_t after{};
  pthread_sigmask(SIG_BLOCK, nullptr, &before);
  if (sigsetjmp(landing, 0) == 0) *forbidden_page() = 0;
  pthread_sigmask(SIG_SETMASK, &before, &after);
  int changed = 0;
  for (int number = 1; number < NSIG; ++number)
    changed += sigismember(&before, number) != sigismember(&after, number) ? 1 : 0;
  return changed;
}

jint Java_Handlers_resetProfilersSignals(JNIEnv* /*env*/, jclass /*type*/) {
  int reset = 0;
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    Dl_info owner{};
    if (number == SIGSEGV || number == SIGBUS || sigaction(number, nullptr, &action) != 0 ||
        dladdr(reinterpret_cast<void*>(action.sa_sigaction), &owner) == 0 ||
        std::strstr(owner.dli_fname, "libbelay") == nullptr) {
      continue;
    }
    std::signal(number, SIG_DFL);
    ++reset;
  }
  return reset;
}

void Java_Handlers_startSampler(JNIEnv* /*env*/, jclass /*type*/) {
  start_timer([](int, siginfo_t*, void*) {
    ++samples_begun;
    machine::one_load(reporters_page);
    ++samples_ended;
  });
}

jint Java_Handlers_stopSampler(JNIEnv* /*env*/, jclass /*type*/) {
  timer_delete(sampler_timer);
  return samples_begun == samples_ended ? samples_ended.load() : -1;
}

void Java_Handlers_crash(JNIEnv* /*env*/, jclass /*type*/) { crash_for_real(); }

void Java_Handlers_crashOverProfiler(JNIEnv* /*env*/, jclass /*type*/) {
  dl_iterate_phdr(find_profiler, nullptr);
  start_timer([](int, siginfo_t*, void* context) {
    const uintptr_t pc = machine::pc_of(*static_cast<ucontext_t*>(context)).value();
    if (pc - profiler_begin < profiler_size && ++samples_begun == 20) crash_for_real();
  });
}

}  // extern "C"
