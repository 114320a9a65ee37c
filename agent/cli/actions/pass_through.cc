#include "agent/cli/actions/actions.h"
#include "agent/cli/attach/attach.h"
#include "agent/cli/target/targets.h"

namespace belay::cli {
namespace {

using Words = std::vector<std::string>;

// The attach protocol wants "LIBRARY true|false OPTIONS". The middle word can be worked out.
Outcome<Words> load_request(Words arguments) {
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
  arguments.emplace(arguments.begin(), "load");
  return arguments;
}

Outcome<Words> request_for(const std::string& action, Words arguments) {
  if (action == "load") return load_request(std::move(arguments));
  if (action == "jcmd") {
    std::string line;
    for (const std::string& word : arguments) line += (line.empty() ? "" : " ") + word;
    return Words{action, line.empty() ? "help" : line};
  }
  if (action == "dumpheap") {
    if (arguments.empty())
      return Failure{"dumpheap needs a file", "Usage: belay dumpheap TARGET FILE [-live|-all]"};
    arguments[0] = absolute(arguments[0]);
  }
  arguments.insert(arguments.begin(), action);
  return arguments;
}

}  // namespace

Outcome<> pass_through(const Invocation& call, Console& /*console*/) {
  const bool has_target = !call.operands.empty();
  const Outcome<Words> request =
      request_for(call.action, {call.operands.begin() + (has_target ? 1 : 0), call.operands.end()});
  if (!request) return request.error();
  const Outcome<Process> jvm = has_target ? find_target(call.operands.front()) : sole_target(call);
  if (!jvm) return jvm.error();
  const Outcome<Attachment> attachment = Attachment::open(*jvm, call.patience);
  if (!attachment) return attachment.error();
  const Outcome<AttachReply> reply = attachment->request(*request);
  if (!reply) return reply.error();
  if (call.action == "load" ? !reply->agent_loaded() : reply->code != 0) {
    const std::string why(trimmed(reply->text));
    return Failure{
        call.action + " failed in the JVM: " + (why.empty() ? "code " + std::to_string(reply->code) : why),
        "", wire::kCommandFailed};
  }
  return print(isatty(STDOUT_FILENO) == 1 ? printable(reply->text) : reply->text);
}

}  // namespace belay::cli
