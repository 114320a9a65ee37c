#include "agent/cli/push/settings.h"

#include <algorithm>

#include "agent/plumbing/text.h"

namespace belay::cli::pushing {
namespace {

bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }

Outcome<> take_protocol(Settings& settings, const PushFlags& flags, const Variables& variables) {
  const std::string named = lowercase(flags.protocol);
  if (named == "pyroscope") {
    settings.protocol = Protocol::kPyroscope;
    return Ok{};
  }
  if (!named.empty() && named != "otlp") return bad_options("--protocol must be otlp or pyroscope");
  const Variable transport = variables.of_exporter("PROTOCOL");
  if (transport.value.empty() || lowercase(transport.value) == "http/protobuf") return Ok{};
  return bad_options(transport.name + ": push speaks only http/protobuf, not grpc or http/json",
                     "Set OTEL_EXPORTER_OTLP_PROFILES_PROTOCOL=http/protobuf, and name the receiver's HTTP "
                     "port, which is usually 4318.");
}

Outcome<> take_endpoint(Settings& settings, const PushFlags& flags, const Variables& variables) {
  if (flags.endpoint.find_first_of("@?") != kNowhere) {
    return bad_options(
        "--endpoint takes no user, password or query, because the process list shows it",
        "Put the URL in OTEL_EXPORTER_OTLP_ENDPOINT, in the environment or the --config file.");
  }
  const bool otlp = settings.protocol == Protocol::kOtlp;
  Variable url =
      flags.endpoint.empty() ? variables.of_exporter("ENDPOINT") : Variable{"--endpoint", flags.endpoint};
  if (url.value.empty()) url.value = otlp ? "http://localhost:4318" : "http://localhost:4040";

  std::string_view rest = url.value;
  const std::string scheme = lowercase(take_until(rest, "://"));
  const size_t authority_size = rest.find_first_of("/?#");
  if (const size_t at = rest.rfind('@'); at != kNowhere) {
    settings.login = rest.substr(0, at);
    if (at > authority_size || !percent_decoded(settings.login))
      return bad_options(url.name + " is ambiguous", "In a password or path, write / ? # @ and % as %XX.");
    rest.remove_prefix(at + 1);
  }
  rest = rest.substr(0, rest.find('#'));
  std::string_view place = take_until(rest, "?");
  settings.query = rest;
  std::string_view port = place.substr(0, place.find('/'));
  if (port.starts_with('[')) take_until(port, "]");
  take_until(port, ":");
  if ((scheme != "http" && scheme != "https") || place.empty() || place.find_first_of("/:") == 0 ||
      (!port.empty() && !to_integer<uint16_t>(port)) ||
      std::ranges::any_of(url.value, [](char c) { return c == ' ' || is_control(c); }))
    return bad_options(url.name + " is not a URL such as https://HOST:PORT");

  // By OpenTelemetry's rules, the variable for one signal holds the whole URL.
  std::string_view path = otlp ? "/v1development/profiles" : "/ingest";
  if (otlp && url.name.ends_with("PROFILES_ENDPOINT")) {
    path = "";
  } else {
    while (place.ends_with('/')) place.remove_suffix(1);
    if (place.ends_with(path) && place.size() > path.size()) path = "";
  }
  settings.address = formatted("{}://{}{}", scheme, place, path);
  return Ok{};
}

Outcome<> take_headers(Settings& settings, const PushFlags& /*flags*/, const Variables& variables) {
  const Variable headers = variables.of_exporter("HEADERS");
  Outcome<profile::Attributes> pairs = headers.pairs();
  if (!pairs) return pairs.error();
  for (const auto& [name, value] : *pairs) {
    if (lowercase(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~") !=
            kNowhere ||
        std::ranges::any_of(value, is_control)) {
      return bad_options(headers.name + " holds a character that HTTP does not allow there",
                         "Write each header as NAME=VALUE, with no colon or line break.");
    }
  }
  settings.headers = std::move(*pairs);
  return Ok{};
}

Outcome<> take_tls(Settings& settings, const PushFlags& /*flags*/, const Variables& variables) {
  for (const auto& [ending, path] : {std::pair{"CERTIFICATE", &settings.certificate},
                                     std::pair{"CLIENT_CERTIFICATE", &settings.client_certificate},
                                     std::pair{"CLIENT_KEY", &settings.client_key}}) {
    const Variable file = variables.of_exporter(ending);
    *path = file.value;
    // The value may be the key itself, given by mistake.
    if (!path->empty() && access(path->c_str(), R_OK) != 0)
      return bad_options(system_error("Could not read the file named by", file.name).message);
  }
  if (!settings.client_key.empty() && settings.client_certificate.empty())
    return bad_options("A client key needs OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE too");
  return Ok{};
}

Outcome<> take_transfer(Settings& settings, const PushFlags& /*flags*/, const Variables& variables) {
  const Variable compression = variables.of_exporter("COMPRESSION");
  settings.gzip = compression.value.empty() || lowercase(compression.value) == "gzip";
  if (!settings.gzip && lowercase(compression.value) != "none")
    return bad_options(compression.name + " must be gzip or none");
  const Variable timeout = variables.of_exporter("TIMEOUT");
  if (timeout.value.empty()) return Ok{};
  const std::optional<int32_t> milliseconds = to_integer<int32_t>(timeout.value);
  if (!milliseconds || *milliseconds < 0)
    return bad_options(timeout.name + " must be a whole number of milliseconds, such as 10000");
  settings.timeout = std::chrono::milliseconds(*milliseconds);
  return Ok{};
}

}  // namespace

Outcome<Settings> Settings::from(const PushFlags& flags, const std::string& service,
                                 const Variables& variables) {
  Settings settings;
  for (const auto take : {take_protocol, take_endpoint, take_headers, take_tls, take_transfer}) {
    if (const Outcome<> taken = take(settings, flags, variables); !taken) return taken.error();
  }
  const Outcome<profile::Attributes> listed = variables.get("OTEL_RESOURCE_ATTRIBUTES").pairs();
  if (!listed) return listed.error();
  std::map<std::string, std::string> resource;
  // JVMs in containers often share a pid.
  if (std::array<char, 256> host{}; gethostname(host.data(), host.size() - 1) == 0)
    resource["host.name"] = host.data();
  for (const auto& [key, value] : *listed) resource[key] = value;
  for (const std::string& name : {variables.get("OTEL_SERVICE_NAME").value, service}) {
    if (!name.empty()) resource["service.name"] = name;
  }
  std::erase_if(resource, [](const auto& attribute) { return attribute.second.empty(); });
  settings.resource.assign(resource.begin(), resource.end());
  return settings;
}

std::string Settings::without_credentials(std::string text) const {
  constexpr std::string_view kMask = "***";
  const std::string plain_login = percent_decoded(login).value_or("");
  std::vector<std::string_view> secrets = pieces(plain_login, ':');
  const auto add = [&](const std::vector<std::string_view>& more) {
    secrets.insert(secrets.end(), more.begin(), more.end());
  };
  for (const std::string_view item : pieces(query, '&')) add(pieces(item.substr(item.find('=') + 1), '&'));
  for (const auto& header : headers) add(pieces(header.second, ' '));
  // libcurl sends the login in base64, after this word.
  for (size_t at = 0; (at = text.find("Basic ", at)) != kNowhere; ++at)
    text.replace(at, text.find_first_of(" \n", at + 6) - at, kMask);
  std::ranges::sort(secrets, std::greater(), &std::string_view::size);
  for (const std::string_view secret : secrets) {
    for (size_t at = 0; (at = text.find(secret, at)) != kNowhere; at += kMask.size())
      text.replace(at, secret.size(), kMask);
  }
  return text;
}

}  // namespace belay::cli::pushing
