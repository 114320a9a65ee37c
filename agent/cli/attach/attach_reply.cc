#include "agent/cli/attach/attach_reply.h"

#include "agent/plumbing/words.h"

namespace belay::cli {

std::optional<AttachReply> AttachReply::parse(std::string_view reply) {
  const size_t line_end = reply.find('\n');
  if (line_end == std::string_view::npos) return std::nullopt;
  const std::optional<int> code = to_integer<int>(reply.substr(0, line_end));
  return code ? std::optional(AttachReply{*code, std::string(reply.substr(line_end + 1))}) : std::nullopt;
}

bool AttachReply::agent_loaded() const {
  const std::string_view result = trimmed(text);
  return code == 0 && (result == "0" || result.ends_with("return code: 0"));
}

}  // namespace belay::cli
