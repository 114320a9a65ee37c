// The entry point for LD_PRELOAD. A constructor would run in every JVM that attaches the library, under the
// loader's lock. This runs only if the library came with the program, once the loader has finished.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "agent/control/entry/gateway.h"
#include "agent/control/entry/program.h"
#include "agent/control/output/log.h"
#include "agent/control/survival.h"
#include "agent/plumbing/formatted.h"
#include "agent/resident/election.h"
#include "agent/wire/launch.h"
#include "safety/platform/libc.h"

namespace belay::control {
namespace {

bool launches_jvm() { return dlsym(RTLD_DEFAULT, "JLI_Launch") != nullptr || has_jvm_library(); }

// The launcher of a JVM that started this one has done it already, as has `belay run`.
void pass_to_jvm(const char* options) {
  Dl_info own{};
  if (dladdr(reinterpret_cast<void*>(&pass_to_jvm), &own) == 0) return;
  const std::string word = wire::agent_word(own.dli_fname, options);
  const char* others = getenv(wire::kJvmVariable);
  if (others != nullptr && std::string_view(others).find(word) != std::string_view::npos) return;
  setenv(wire::kJvmVariable, (others == nullptr ? word : formatted("{} {}", word, others)).c_str(), 1);
}

void run_preloaded(const char* options) {
  if (launches_jvm()) return pass_to_jvm(options);
  resident::join();
  end_with_program();
  const Status reached = with_backend(
      nullptr, true, [&](const resident::BackendTable& backend) { backend.execute(options, nullptr); });
  if (!reached) log_error(reached.error().message);
}

void start_if_asked() {
  const char* options = secure_getenv(wire::kPreloadVariable);
  if (options == nullptr || *options == 0) return;
  survive("the program's start", [&] { run_preloaded(options); });
  dlerror();  // What we did not find is no error of the program's.
  errno = 0;
}

using Main = int(int count, char** arguments, char** environment);
constinit Main* main_of_program = nullptr;

// It ends in a tail call, so the stack is as it would have been.
int start_before_main(int count, char** arguments, char** /*environment*/) {
  start_if_asked();
  return main_of_program(count, arguments, environ);
}

}  // namespace
}  // namespace belay::control

extern "C" JNIEXPORT int belay_start_main(belay::control::Main* main, int count, char** arguments, void* init,
                                          void* fini, void* loader_fini,
                                          void* stack_end) asm("__libc_start_main");

int belay_start_main(belay::control::Main* main, int count, char** arguments, void* init, void* fini,
                     void* loader_fini, void* stack_end) {
  const auto start = reinterpret_cast<decltype(&belay_start_main)>(dlsym(RTLD_NEXT, "__libc_start_main"));
  // musl has yet to set the environment and the stack protector's value, and to run any constructor.
  if (belay::libc::is_musl()) {
    belay::control::main_of_program = std::exchange(main, belay::control::start_before_main);
  } else {
    belay::control::start_if_asked();
  }
  return start(main, count, arguments, init, fini, loader_fini, stack_end);
}
