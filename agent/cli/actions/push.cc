// Sends a folder's recordings to a receiver. A JVM's profiles go the same way, through a spool.

#include <sys/eventfd.h>

#include <filesystem>
#include <thread>

#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/profiler_request.h"
#include "agent/cli/push/sender.h"
#include "agent/cli/push/spool.h"
#include "agent/plumbing/text.h"

namespace belay::cli {
namespace {

using options::LogLevel;
using pushing::Sender;
using pushing::State;

// Long enough for a slow disk under the spool. If the command dies, the session ends at once.
constexpr std::chrono::seconds kLease = 4 * pushing::Parts::kPeriod;

// For the last profiles once it is told to end. Kubernetes kills a container after 30 s.
constexpr std::chrono::seconds kTimeToFinish{15};

constexpr auto kForAFolder = std::to_array<std::string_view>(
    {"service", "loglevel", "quiet", "threads", "include", "exclude", "simple", "dot", "norm", "sig", "lib"});

// The folder's real path, or empty if the operand names a JVM.
Outcome<std::string> folder_named(const Invocation& call) {
  // An operand is not quoted before it is known to be no URL, which could hold a password.
  if (call.operands.size() != 1 || call.operands.front().find("://") != kNowhere)
    return Failure{"push needs one JVM or one folder", "Usage: belay push [--endpoint URL] PID|DIR"};
  const std::string& operand = call.operands.front();
  if (to_integer(operand)) return std::string();
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(operand, error);
  if (!error && is_directory(path, error)) return path.string();
  if (operand.find('/') == kNowhere && !operand.ends_with(".jfr")) return std::string();
  return Failure{error ? formatted("Could not open {}: {}", operand, error.message())
                       : operand + " is not a folder"};
}

Outcome<> check_flags(const Invocation& call, bool of_folder) {
  for (const options::Item& item : call.items) {
    if (of_folder && std::ranges::count(kForAFolder, item.key) == 0)
      return bad_options(
          formatted("The option '{}' does not apply to a folder, of which push sends everything", item.key));
  }
  if (call.options.output.format_given || call.options.timeout || call.options.loop) {
    return bad_options("push takes no file, format, timeout or loop",
                       "To keep files too, start a loop and push its folder.");
  }
  return Ok{};
}

// The receiver's pace never holds up the lease, since another thread talks to it.
class BackgroundSender {
 public:
  explicit BackgroundSender(Sender& sender) : thread_([&] { sender.follow(Deadline::max(), stop_.get()); }) {}
  ~BackgroundSender() {
    eventfd_write(stop_.get(), 1);
    thread_.join();
  }

 private:
  Descriptor stop_{eventfd(0, EFD_CLOEXEC)};
  std::thread thread_;
};

// Spools a profile each period, until the time is up, an interrupt comes or the JVM exits.
Outcome<Answer> spool_profiles(AgentConnection& agent, const ProfilerRequest& request,
                               const std::string& spool) {
  const Invocation& call = request.call;
  const uint64_t most_bytes =
      call.options.maxsize_bytes != 0 ? call.options.maxsize_bytes : pushing::kDefaultSpoolBytes;
  const Deadline end = call.timed       ? after(call.duration)
                       : call.push.once ? after(pushing::Parts::kPeriod)
                                        : Deadline::max();
  for (Deadline next = after(pushing::Parts::kPeriod);;) {
    const WaitResult woken = wait_for_input(agent.fd(), std::min(next, end));
    const bool last = woken != WaitResult::kTimedOut || next >= end;
    const std::optional<Outcome<Answer>> answer =
        woken == WaitResult::kReadable ? agent.receive() : request.ask(agent, last ? "stop" : "dump");
    if (!answer) continue;
    if (*answer && (*answer)->profile) {
      const Outcome<> kept = pushing::add_to_spool(spool, *(*answer)->profile, most_bytes, request.console);
      if (!kept && last) return kept.error();
      if (!kept) request.console.log(LogLevel::kError, kept.error().cause + ". A profile is lost.");
    }
    if (!*answer || last) return *answer;
    next = after(pushing::Parts::kPeriod);
  }
}

Outcome<> push_jvm(ProfilerRequest& request, Sender& sender, const std::string& spool) {
  std::erase_if(request.items, [](const options::Item& item) { return item.key == "maxsize"; });
  request.items.push_back({"jfr"});
  request.console.skip_repeated_logs();  // The JVM gives its hints with each profile.
  bool started = false;
  const Outcome<Answer> last = request.with_agent([&](AgentConnection& agent) {
    Outcome<Answer> answer = request.start(agent, /*own_file=*/false, kLease);
    started = static_cast<bool>(answer);
    if (!started) return answer;
    // Not before the attach, during which the whole process may act as another user.
    const BackgroundSender background(sender);
    return spool_profiles(agent, request, spool);
  });
  if (!started) return last.error();
  const bool exited = request.jvm.has_exited();
  if (exited && last) request.console.say("Process exited");
  if (exited && !last)
    request.console.log(LogLevel::kWarn, "Process exited without handing over a last profile");
  const DeferredInterrupts deferred;
  const bool ends_by_itself = exited || request.call.timed || request.call.push.once;
  Outcome<> drained = sender.drain(ends_by_itself ? Deadline::max() : after(kTimeToFinish));
  if (last || exited) return drained;
  if (!drained) request.console.report(drained.error());
  return last.error();
}

Outcome<> push_folder(const Invocation& call, Sender& sender, Console& console) {
  const Deadline end = call.timed ? after(call.duration) : Deadline::max();
  std::optional<DeferredInterrupts> deferred(std::in_place);
  if (call.push.once) return sender.drain(end);
  sender.follow(end);
  // A sidecar is ended just after its JVM has closed the last file. Only a second interrupt cuts this short.
  deferred.emplace();
  if (const Outcome<> drained = sender.drain(after(kTimeToFinish)); !drained)
    console.log(LogLevel::kWarn, drained.error().cause);
  return Ok{};
}

}  // namespace

Outcome<> push(const Invocation& call, Console& console) {
  const Outcome<std::string> folder = folder_named(call);
  if (!folder) return folder.error();
  const bool of_jvm = folder->empty();
  if (Outcome<> checked = check_flags(call, !of_jvm); !checked) return checked;
  const Outcome<pushing::Variables> variables = pushing::Variables::read(call.push.config, environ);
  if (!variables) return variables.error();
  console.log_each(LogLevel::kWarn, variables->warnings);
  const Outcome<pushing::Settings> settings =
      pushing::Settings::from(call.push, call.options.service, *variables);
  if (!settings) return settings.error();
  std::optional<ProfilerRequest> request;
  if (of_jvm) {
    Outcome<ProfilerRequest> prepared = ProfilerRequest::prepare(call, console);
    if (!prepared) return prepared.error();
    request.emplace(std::move(*prepared));
  }
  const Outcome<std::unique_ptr<pushing::Http>> http = pushing::Http::open(*settings);
  if (!http) return http.error();

  // A spool passes to the next JVM only if that would send it to the same place, under the same names.
  std::string purpose = settings->address + '\n' + *folder;
  if (of_jvm) {
    for (const auto& [key, value] : settings->resource) purpose += formatted("\n{}={}", key, value);
  }
  Outcome<State> state =
      call.push.state.empty() ? State::open_default(purpose, of_jvm) : State::open(call.push.state);
  if (!state) return state.error();

  OutputSettings output = call.options.output;
  output.norm = true;  // Or the same lambda would have another name in each JVM.
  pushing::Receiver receiver(*settings, output, **http);
  Sender sender(of_jvm ? state->spool() : *folder, *state, receiver, console);
  console.say(formatted("Sending to {}, with the position in {}", settings->address, state->folder()));
  return of_jvm ? push_jvm(*request, sender, state->spool()) : push_folder(call, sender, console);
}

}  // namespace belay::cli
