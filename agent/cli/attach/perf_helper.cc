#include "agent/cli/attach/perf_helper.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <map>

#include "agent/perf/event.h"
#include "agent/plumbing/text.h"
#include "agent/wire/wire.h"

namespace belay::cli {
namespace {

// The JVM may be another user's, so nothing that it asks for is taken on trust.
class EventOpener {
 public:
  EventOpener(const Process& jvm, ucred owner, const options::Options& options,
              std::optional<perf::Event> counter)
      : jvm_(jvm), owner_(owner), program_(file_id("exe", jvm.folder())), counter_(std::move(counter)) {
    if (options.has(Metric::kCpu) && options.engine == CpuEngine::kPerf)
      clock_ = perf::Event::cpu_clock(options.target_cpu);
    allows_kernel_ = !options.all_user && (clock_ || (counter_ && !counter_->name.traps()));
  }

  wire::Grant answer(perf::Opening opening) {
    using enum perf::Opening::What;
    if (opening.what == kKernelSymbols)
      return allows_kernel_ ? granting({"/proc/kallsyms", O_RDONLY}) : wire::Grant{EPERM};
    const std::optional<perf::Event>& event = opening.what == kCpuClock ? clock_ : counter_;
    if (!event || (opening.with_kernel && !allows_kernel_)) return {EPERM};
    opening.thread = outer_id_of(opening.thread);
    const Descriptor task = jvm_.open_entry(formatted("task/{}", opening.thread), O_PATH);
    if (!task) return {ESRCH};
    wire::Grant grant = granting(event->open(opening));
    // By now the id could be a stranger's, or the process could be running a set-user-id program.
    if (!file_id("stat", task.get()) || file_id("exe", jvm_.folder()) != program_) return {ESRCH};
    if (const Identity now = jvm_.identity(); now.user != owner_.uid || now.group != owner_.gid)
      return {EPERM};
    return grant;
  }

 private:
  static wire::Grant granting(Descriptor file) { return {file ? 0 : errno, std::move(file)}; }

  pid_t inner_id_of(pid_t thread) const {
    const std::string status = jvm_.read(formatted("task/{}/status", thread));
    std::string_view rest = status;
    take_until(rest, "NSpid:");
    const std::vector<uint64_t> ids = numbers_in(take_until(rest, "\n"));
    return ids.empty() ? 0 : static_cast<pid_t>(ids.back());
  }

  // A container numbers its threads anew. Zero if the JVM has no such thread.
  pid_t outer_id_of(pid_t inner) {
    if (!in_namespace_) return inner;
    const auto holds = [&](const auto& ids) {
      return ids.second == inner && inner_id_of(ids.first) == inner;
    };
    if (const auto known = std::ranges::find_if(inner_ids_, holds); known != inner_ids_.end())
      return known->first;
    std::map<pid_t, pid_t> living;
    for (const pid_t thread : numbered_entries(jvm_.open_entry("task", O_RDONLY)))
      living[thread] = inner_ids_.contains(thread) ? inner_ids_[thread] : inner_id_of(thread);
    inner_ids_ = std::move(living);
    const auto found = std::ranges::find_if(inner_ids_, holds);
    return found == inner_ids_.end() ? 0 : found->first;
  }

  const Process& jvm_;
  const ucred owner_;  // As it connected, which was before `program_` could be read.
  const bool in_namespace_ = numbers_in(jvm_.status("NSpid")).size() > 1;
  const std::optional<FileId> program_;
  std::optional<perf::Event> clock_;
  std::optional<perf::Event> counter_;
  bool allows_kernel_ = false;
  std::map<pid_t, pid_t> inner_ids_;  // By the outer ones.
};

// It must hold open neither the command's lease nor a pipe that a shell is reading.
void leave_command(std::initializer_list<int> kept) {
  setsid();
  prctl(PR_SET_NAME, "belay-helper");
  for (const int descriptor : numbered_entries(Descriptor("/proc/self/fd", O_RDONLY))) {
    if (std::ranges::count(kept, descriptor) == 0) close(descriptor);
  }
  if (chdir("/") != 0) _exit(1);
  sigset_t none;
  sigemptyset(&none);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_DFL);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

void serve_openings(wire::Connection jvm, EventOpener& opener) {
  constexpr std::chrono::seconds kPatience{10};
  for (pollfd asked{jvm.fd(), POLLIN}; poll(&asked, 1, -1) > 0;) {
    const auto message = jvm.receive(after(kPatience));
    const auto* opening = message ? std::get_if<perf::Opening>(&*message) : nullptr;
    if (opening == nullptr || !jvm.send(opener.answer(*opening), after(kPatience))) return;
  }
}

Result<perf::Event> counter_in(const Process& jvm, const options::Options& options) {
  Result<perf::EventName> name = perf::parse_event_name(options.counter.name);
  if (!name) return name.error();
  if (name->kind == perf::EventName::Kind::kUprobe)
    name->subject.insert(0, path_through(jvm.folder()) + "/root");
  return perf::Event::of(*name, options.target_cpu);
}

}  // namespace

Outcome<Descriptor> start_perf_helper(const Process& jvm, int connection, const options::Options& options) {
  std::optional<perf::Event> counter;
  if (options.has(Metric::kCounter)) {
    Result<perf::Event> event = counter_in(jvm, options);
    if (!event) return command_failed(event.error().message);
    counter = *std::move(event);
  }
  const auto failure = [] {
    return command_failed("Could not start the helper for fdtransfer: " + last_error());
  };
  ucred owner{};
  socklen_t size = sizeof owner;
  if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &owner, &size) != 0) return failure();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return failure();
  Descriptor for_jvm(ends[0]);
  Descriptor for_helper(ends[1]);
  const pid_t child = fork();
  if (child < 0) return failure();
  if (child == 0) {
    if (fork() != 0) _exit(0);  // So that the command has no child to wait for.
    leave_command({for_helper.get(), jvm.folder()});
    EventOpener opener(jvm, owner, options, std::move(counter));
    serve_openings(wire::Connection(std::move(for_helper)), opener);
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  return for_jvm;
}

}  // namespace belay::cli
