#include "agent/cli/push/variables.h"

#include <algorithm>

#include "agent/plumbing/text.h"

namespace belay::cli::pushing {
namespace {

constexpr std::string_view kForAll = "OTEL_EXPORTER_OTLP_";
constexpr std::string_view kForProfiles = "OTEL_EXPORTER_OTLP_PROFILES_";

std::vector<std::string> known_names() {
  std::vector<std::string> names = {"OTEL_SERVICE_NAME", "OTEL_RESOURCE_ATTRIBUTES"};
  for (const char* ending : {"ENDPOINT", "HEADERS", "CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY",
                             "COMPRESSION", "TIMEOUT", "PROTOCOL"}) {
    for (const std::string_view prefix : {kForAll, kForProfiles})
      names.push_back(std::string(prefix) + ending);
  }
  return names;
}

// Without its quotes and a comment after it. Nothing if a quote is left open, or more text follows it.
std::optional<std::string_view> unquoted(std::string_view value) {
  if (!value.starts_with('"') && !value.starts_with('\''))
    return trimmed(value.substr(0, std::min(value.find(" #"), value.find("\t#"))));
  const size_t end = value.find(value.front(), 1);
  if (end == kNowhere) return std::nullopt;
  const std::string_view rest = trimmed(value.substr(end + 1));
  if (!rest.empty() && !rest.starts_with('#')) return std::nullopt;
  return trimmed(value.substr(1, end - 1));
}

}  // namespace

std::optional<std::string> percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; (at = text.find('%')) != kNowhere; text.remove_prefix(at + 3)) {
    const auto byte = to_integer<uint8_t>(text.substr(at + 1, 2), 16);
    if (!byte || at + 3 > text.size()) return std::nullopt;
    decoded.append(text.substr(0, at)).push_back(static_cast<char>(*byte));
  }
  return decoded.append(text);
}

Outcome<profile::Attributes> Variable::pairs() const {
  profile::Attributes pairs;
  for (const std::string_view item : pieces(value, ',')) {
    if (trimmed(item).empty()) continue;
    const size_t equals = item.find('=');
    const std::string_view key = trimmed(item.substr(0, equals));
    const std::optional<std::string> text = percent_decoded(trimmed(item.substr(equals + 1)));
    if (equals == kNowhere || key.empty() || !text) {
      return bad_options(formatted("{}: item {} is not KEY=VALUE", name, pairs.size() + 1),
                         "Commas separate the items. In a value, write a comma as %2C and % as %25.");
    }
    pairs.emplace_back(key, *text);
  }
  return pairs;
}

Outcome<Variables> Variables::read(const std::string& file, char** environment) {
  Variables variables;
  for (; *environment != nullptr; ++environment) {
    std::string_view entry = *environment;
    const std::string name(take_until(entry, "="));
    if (name.starts_with("OTEL_")) variables.in_environment_[name] = trimmed(entry);
  }
  if (!file.empty()) {
    if (const Outcome<> taken = variables.take_file(file); !taken) return taken.error();
  }
  return variables;
}

Outcome<> Variables::take_file(const std::string& file) {
  std::optional<std::string> content = read_file_at(AT_FDCWD, file);
  if (!content) return bad_options(system_error("Could not read", file).message);
  if (content->find('\0') != kNowhere) return bad_options(file + " is not UTF-8 text", "Save it as UTF-8.");
  if (content->find('\n') == kNowhere) std::ranges::replace(*content, '\r', '\n');
  std::string_view rest = *content;
  if (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
  const std::vector<std::string> known = known_names();
  for (int number = 1; !rest.empty(); ++number) {
    std::string_view line = trimmed(take_until(rest, "\n"));
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with("export ")) take_until(line, " ");
    const size_t equals = line.find('=');
    const std::string name(trimmed(line.substr(0, equals)));
    const std::string where = formatted("{}, line {}", file, number);
    if (equals == kNowhere || !name.starts_with("OTEL_") ||
        name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != kNowhere)
      return bad_options(where + ": expected OTEL_NAME=VALUE");
    const std::optional<std::string_view> value = unquoted(trimmed(line.substr(equals + 1)));
    if (!value) return bad_options(where + ": quotes must enclose the whole value");
    if (value->find("${") != kNowhere)
      return bad_options(where + ": ${...} is not expanded here", "Set this variable in the environment.");
    if (std::ranges::count(known, name) == 0) {
      warnings.push_back(formatted("{}: push does not use {}.{}", where, name,
                                   suggestion(name, {known.begin(), known.end()})));
    }
    in_file_[name] = *value;
  }
  return Ok{};
}

Variable Variables::of_exporter(std::string_view ending) const {
  return first_of({formatted("{}{}", kForProfiles, ending), formatted("{}{}", kForAll, ending)});
}

Variable Variables::first_of(std::initializer_list<std::string> names) const {
  for (const auto* source : {&in_file_, &in_environment_}) {
    for (const std::string& name : names) {
      const auto found = source->find(name);
      if (found != source->end() && !found->second.empty()) return {name, found->second};
    }
  }
  return {};
}

}  // namespace belay::cli::pushing
