#include "stress/harness/system.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "stress/harness/files.h"
#include "stress/harness/strings.h"

namespace belay::stress {
namespace {

std::string find_in(const Words& directories, std::string_view name) {
  for (const std::string& directory : directories) {
    if (std::string path = text(directory, "/", name); exists(path)) return path;
  }
  skip(text(name, " is not installed"));
}

bool has_perf_events() {
  perf_event_attr clock{.type = PERF_TYPE_SOFTWARE, .size = sizeof clock, .config = PERF_COUNT_SW_CPU_CLOCK};
  clock.exclude_kernel = 1;
  const long descriptor = syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);
  return descriptor >= 0 && close(static_cast<int>(descriptor)) == 0;
}

}  // namespace

std::string find_program(std::string_view name) {
  const char* path = std::getenv("PATH");
  return find_in(split(path != nullptr ? path : "/usr/bin:/bin", ':'), name);
}

std::string find_system_library(std::string_view name) {
  utsname system{};
  uname(&system);
  return find_in({text("/usr/lib/", system.machine, "-linux-gnu"), "/usr/lib64", "/usr/lib"}, name);
}

std::string system_loader() {
  const std::string mapping = line_with(read_file("/proc/self/maps"), "/ld-");
  return mapping.substr(mapping.find('/'));
}

void skip_without_perf_events() {
  if (!has_perf_events()) skip(text("this machine refuses perf events: ", std::strerror(errno)));
}

std::string finest_cpu_event() { return has_perf_events() ? "cpu-clock" : "cpu"; }

Words counter_flags() { return has_perf_events() ? Words{"-e", "page-faults", "--counter", "20"} : Words{}; }

std::string counter_options() { return has_perf_events() ? "event=page-faults,counter=20," : ""; }

}  // namespace belay::stress
