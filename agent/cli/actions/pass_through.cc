// The attach protocol's own commands, which need no profiler.

#include "agent/cli/actions/actions.h"
#include "agent/cli/attach/attach.h"
#include "agent/cli/target/targets.h"

namespace belay::cli {
namespace {

using Words = std::vector<std::string>;

Words arguments_of(const Invocation& call) {
  return {call.operands.begin() + (call.operands.empty() ? 0 : 1), call.operands.end()};
}

Outcome<> send_to_jvm(const Invocation& call, Words request) {
  const Outcome<Process> jvm =
      call.operands.empty() ? call.sole_target() : find_target(call.operands.front());
  if (!jvm) return jvm.error();
  const Outcome<Attachment> attachment = Attachment::open(*jvm, call.attach_timeout);
  if (!attachment) return attachment.error();
  request.insert(request.begin(), call.action);
  const Outcome<AttachReply> reply = attachment->request(request);
  if (!reply) return reply.error();
  if (call.action == "load" ? !reply->agent_loaded() : reply->code != 0) {
    const std::string why(trimmed(reply->text));
    return command_failed(formatted("{} failed in the JVM: {}", call.action,
                                    why.empty() ? formatted("code {}", reply->code) : why));
  }
  return print(isatty(STDOUT_FILENO) == 1 ? printable_lines(reply->text) : reply->text);
}

}  // namespace

Outcome<> pass_through(const Invocation& call, Console& /*console*/) {
  return send_to_jvm(call, arguments_of(call));
}

// The attach protocol wants "LIBRARY true|false OPTIONS". The middle word can be worked out.
Outcome<> load(const Invocation& call, Console& /*console*/) {
  Words arguments = arguments_of(call);
  if (arguments.empty()) {
    return Failure{
        "load needs a library",
        "Usage: belay load TARGET LIBRARY [true|false] [OPTIONS]\n"
        "It loads any JVMTI agent; 'true' says that LIBRARY is a path. To profile, run 'belay TARGET'."};
  }
  if (arguments.size() == 1 || (arguments[1] != "true" && arguments[1] != "false")) {
    const bool is_path = arguments[0].find('/') != std::string::npos || arguments[0].ends_with(".so");
    arguments.emplace(arguments.begin() + 1, is_path ? "true" : "false");
  }
  if (arguments[1] == "true") arguments[0] = absolute(arguments[0]);
  return send_to_jvm(call, std::move(arguments));
}

Outcome<> jcmd(const Invocation& call, Console& /*console*/) {
  const std::string line = joined(arguments_of(call), " ");
  return send_to_jvm(call, {line.empty() ? "help" : line});
}

Outcome<> dumpheap(const Invocation& call, Console& /*console*/) {
  Words arguments = arguments_of(call);
  if (arguments.empty())
    return Failure{"dumpheap needs a file", "Usage: belay dumpheap TARGET FILE [-live|-all]"};
  arguments[0] = absolute(arguments[0]);
  return send_to_jvm(call, std::move(arguments));
}

}  // namespace belay::cli
