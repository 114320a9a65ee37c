#include "agent/cli/actions/profiler_request.h"

#include "agent/cli/attach/loader.h"
#include "agent/cli/attach/perf_helper.h"
#include "agent/cli/target/debuginfod.h"
#include "agent/options/moments.h"
#include "agent/profile/views/period.h"

namespace belay::cli {
namespace {

// So that the library takes a path as it is.
std::string escape_pattern(std::string_view path) {
  std::string escaped;
  for (const char c : path) escaped.append(c == '%' ? 2 : 1, c);
  return escaped;
}

void set_value(std::vector<options::Item>& items, std::string_view key, const std::string& value) {
  for (options::Item& item : items) {
    if (item.key == key) item.value = value;
  }
}

// The JVM may be in another time zone. A time of day stays one, since only the JVM knows which days it has;
// it gets the offset of the last day.
Outcome<> pin_times(const Selection& selection, std::vector<options::Item>& items) {
  const uint64_t now = calendar::now_ns();
  const Period last_day{now - (calendar::kSecondsInDay * calendar::kNanosInSecond), now};
  for (auto [key, moment, edge] :
       {std::tuple("from", selection.from, &Period::from), std::tuple("to", selection.to, &Period::to)}) {
    if (!moment || moment->kind == Moment::Kind::kBeforeEnd) continue;
    if (moment->kind == Moment::Kind::kTimeOfDay && !moment->utc_offset) {
      const Result<Period> period = profile::resolve(selection, last_day);
      if (!period) return bad_options(period.error().message);
      moment->utc_offset = calendar::offset_at((*period).*edge);
    }
    set_value(items, key, options::spelled(*moment));
  }
  return Ok{};
}

std::vector<options::Item> with_action(std::string_view action, std::vector<options::Item> items) {
  items.insert(items.begin(), {std::string(action)});
  return items;
}

}  // namespace

Outcome<ProfilerRequest> ProfilerRequest::prepare(const Invocation& call, Console& console) {
  Outcome<Process> jvm = call.sole_target();
  if (!jvm) return jvm.error();
  const std::string& pattern = call.options.file;
  std::string path;
  std::string path_for_jvm;
  if (call.options.loop && call.options.starts()) {
    path_for_jvm = pattern.starts_with('/') || pattern.starts_with("%{")
                       ? pattern
                       : escape_pattern(absolute("")) + pattern;
  } else {
    const Outcome<std::string> expanded = call.output_path(jvm->pid());
    if (!expanded) return expanded.error();
    path = *expanded;
    path_for_jvm = escape_pattern(absolute(path));
  }
  Outcome<Destination> destination = Destination::open(path);
  if (!destination) return destination.error();
  ProfilerRequest request{call, console, std::move(*jvm), std::move(*destination), call.items};
  set_value(request.items, "file", path_for_jvm);
  set_value(request.items, "blackbox", absolute(call.options.blackbox));
  if (const std::string& config = call.options.jfrsync;
      !config.starts_with('+') && config.find_first_of("/.") != std::string::npos)
    set_value(request.items, "jfrsync", absolute(config));
  if (const Outcome<> pinned = pin_times(call.options.selection, request.items); !pinned)
    return pinned.error();
  return request;
}

Outcome<Answer> ProfilerRequest::with_agent(
    const std::function<Outcome<Answer>(AgentConnection&)>& converse) const {
  if (call.options.starts()) supply_symbols(jvm, console);
  const DeferredInterrupts deferred;
  const Outcome<Attachment> attachment = Attachment::open(jvm, call.attach_timeout);
  if (!attachment) return attachment.error();
  Outcome<AgentConnection> agent =
      load_agent(*attachment, call.libpath, call.options.action == options::Action::kStart, console);
  return agent ? converse(*agent) : agent.error();
}

Outcome<Answer> ProfilerRequest::ask(AgentConnection& agent, const std::string& action) const {
  return agent.run({.items = with_action(action, items), .destination = destination.existing_file()});
}

Outcome<Answer> ProfilerRequest::start(AgentConnection& agent, bool own_file,
                                       std::optional<std::chrono::milliseconds> lease) {
  Outcome<Descriptor> helper =
      call.options.fdtransfer ? start_perf_helper(jvm, agent.fd(), call.options) : Descriptor();
  if (!helper) return helper.error();
  wire::Command command{.lease = lease};
  TemporaryFile created;
  if (own_file) {
    Outcome<Descriptor> file = destination.share(created, console);
    if (!file) return file.error();
    command.file = std::move(*file);
    // It may have taken another name, which this command and later ones must give.
    set_value(items, "file", escape_pattern(absolute(destination.path())));
  }
  command.items = with_action(name_of(call.options.action), items);
  Outcome<Answer> answer = agent.run(std::move(command), std::move(*helper));
  if (answer) created.keep();
  return answer;
}

Outcome<> ProfilerRequest::save(const std::string& profile) {
  Outcome<> written = destination.accept(call.options.output.format);
  if (written) written = destination.write(profile, console);
  if (written || jvm.has_exited()) return written;
  Failure failure = written.error();
  failure.fix = formatted(
      "Unless it ran beside another session, the profile is still in the JVM: 'belay dump -f FILE {}' writes "
      "it elsewhere.",
      jvm.pid());
  return failure;
}

}  // namespace belay::cli
