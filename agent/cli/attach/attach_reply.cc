#include "agent/cli/attach/attach_reply.h"

#include <charconv>

#include "agent/plumbing/words.h"

namespace belay::cli {

std::optional<AttachReply> AttachReply::parse(std::string_view reply) {
  const size_t line_end = reply.find('\n');
  if (line_end == std::string_view::npos) return std::nullopt;
  AttachReply parsed{.text = std::string(reply.substr(line_end + 1))};
  const auto [end, error] = std::from_chars(reply.data(), &reply[line_end], parsed.code);
  return error == std::errc() && end == &reply[line_end] ? std::optional(std::move(parsed)) : std::nullopt;
}

bool AttachReply::agent_loaded() const {
  const std::string_view result = trimmed(text);
  return code == 0 && (result == "0" || result.ends_with("return code: 0"));
}

}  // namespace belay::cli
