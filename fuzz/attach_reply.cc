// What a JVM's attach listener answers.

#include "agent/cli/attach/attach_reply.h"

#include "fuzz/target.h"

void belay::fuzz::fuzz(std::string_view input) {
  const auto reply = cli::AttachReply::parse(input);
  if (!reply) return;
  require(input.ends_with("\n" + reply->text), "the text is the rest of the reply");
  require(!reply->agent_loaded() || reply->code == 0, "a failed command has loaded no agent");
}
