#include "agent/cli/push/receiver.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>

#include "agent/plumbing/text.h"
#include "agent/profile/encoding/gzip.h"

namespace belay::cli::pushing {
namespace {

using Kind = Verdict::Kind;

// Before compression. Pyroscope's default rate limit never admits a request over 2 MB.
constexpr size_t kLargestMessage = size_t{1} << 20;
constexpr size_t kLongestQuote = 400;
constexpr uint64_t kNanosPerSecond = 1'000'000'000;

struct Explanation {
  uint64_t number = 0;
  std::string text;
};

// google.rpc.Status and OTLP's partial success are alike: a number in field 1, and a text in field 2. With
// `nested`, such a message is field 1 of this one.
std::optional<Explanation> explanation_in(const std::string& body, bool nested) {
  using enum protozero::pbf_wire_type;
  try {
    protozero::pbf_reader message(body);
    if (nested) message = message.next(1, length_delimited) ? message.get_message() : protozero::pbf_reader();
    Explanation found;
    while (message.next()) {
      if (message.tag_and_type() == protozero::tag_and_type(1, varint)) {
        found.number = message.get_uint64();
      } else if (message.tag_and_type() == protozero::tag_and_type(2, length_delimited)) {
        found.text = message.get_string();
      } else {
        message.skip();
      }
    }
    return found;
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
}

// With _ for all but letters, digits and `allowed`.
std::string limited_to(std::string text, std::string_view allowed) {
  std::ranges::replace_if(
      text,
      [&](unsigned char c) { return isalnum(c) == 0 && allowed.find(static_cast<char>(c)) == kNowhere; },
      '_');
  return text;
}

// Its name is SERVICE{KEY=VALUE,...}, which has no way of escaping.
std::string pyroscope_query(const profile::Excerpt& excerpt, const profile::Attributes& resource) {
  const profile::Info& info = excerpt.profile.info();
  std::map<std::string, std::string> labels = {
      {"process_pid", std::to_string(info.pid)},
      {"service_name", info.service.empty() ? std::string(profile::kUnknownService) : info.service}};
  for (const auto& [key, value] : resource) labels[limited_to(key, "")] = value;
  const std::string service = limited_to(labels.extract("service_name").mapped(), "-./");
  std::vector<std::string> pairs;
  for (auto& [key, value] : labels) {
    std::ranges::replace_if(value, [](char c) { return c == ',' || c == '}'; }, '_');
    std::string pair = key + "%3D";
    for (const char c : to_utf8(value)) pair += formatted("%{:02X}", static_cast<unsigned char>(c));
    pairs.push_back(pair);
  }
  return formatted("name={}%7B{}%7D&from={}&until={}&format=pprof&spyName=belay", service, joined(pairs, ","),
                   excerpt.start_wall_ns / kNanosPerSecond,
                   ((excerpt.start_wall_ns + excerpt.duration_ns) / kNanosPerSecond) + 1);
}

bool is_success(const Response& response) { return response.status / 100 == 2; }
bool is_busy(const Response& response) {
  return std::ranges::count(std::array{0L, 429L, 502L, 503L, 504L}, response.status) > 0;
}
// Pyroscope's /ingest says 422 also when its storage fails, and gives the cause only in the text.
bool blames_request(const Response& response) {
  return response.status == 400 || response.status == 413 ||
         (response.status == 422 && response.body.find("invalid_argument: ") != kNowhere);
}

}  // namespace

Verdict Receiver::send(const profile::Excerpt& excerpt) {
  const std::string message = encode(excerpt);
  if (message.size() > kLargestMessage && excerpt.samples.size() > 1) return {Kind::kTooLarge};
  const Response response = post(excerpt, message);
  const std::string& address = settings_.address;
  if (response.status == 0)
    return {Kind::kBusy, formatted("Could not reach {}{}", address, quote(response.body))};

  const std::optional<Explanation> said = explanation_in(response.body, is_success(response));
  if (is_success(response)) {
    // Such as a login page, or a web server that answers on every path.
    if (trimmed(response.body).starts_with('<'))
      return {Kind::kRefused,
              formatted("{} answered with a web page, so it is no receiver of profiles", address)};
    if (!said || (said->number == 0 && said->text.empty())) return {};
    // OTLP's partial success counts rejected profiles, and each request holds one.
    if (said->number == 0) return {Kind::kAccepted, formatted("{} warns{}", address, quote(said->text))};
    return {Kind::kBadData, formatted("{} rejected a profile{}", address, quote(said->text))};
  }
  // An answer about credentials may quote them in any form.
  const bool about_credentials = response.status == 401 || response.status == 403 || response.status == 407;
  Verdict verdict{
      is_busy(response) ? Kind::kBusy : Kind::kRefused,
      formatted("{} answered {}{}", address, response.status,
                about_credentials ? ": check the credentials"
                                  : quote(said && !said->text.empty() ? said->text : response.body)),
      response.retry_after};
  if (response.status == 413 && excerpt.samples.size() > 1) {
    verdict.kind = Kind::kTooLarge;
  } else if (blames_request(response)) {
    // A TLS port or a proxy says 400 to everything. The samples are to blame only if a request without any
    // passes.
    const profile::Excerpt empty{
        excerpt.profile, excerpt.metric, {}, static_cast<uint64_t>(time(nullptr)) * kNanosPerSecond, 1};
    const Response control = post(empty, encode(empty));
    if (is_success(control)) verdict.kind = Kind::kBadData;
    if (is_busy(control)) verdict.kind = Kind::kBusy;
  }
  return verdict;
}

std::string Receiver::encode(const profile::Excerpt& excerpt) const {
  return settings_.protocol == Protocol::kOtlp ? as_otlp(excerpt, output_, settings_.resource)
                                               : as_pprof(excerpt, output_);
}

Response Receiver::post(const profile::Excerpt& excerpt, const std::string& message) {
  const std::string body = settings_.gzip ? profile::Gzip().compress(message) : message;
  // Compression is part of pprof.
  if (settings_.protocol == Protocol::kPyroscope)
    return http_.post(pyroscope_query(excerpt, settings_.resource),
                      {"Content-Type: application/octet-stream"}, body);
  std::vector<std::string> headers = {"Content-Type: application/x-protobuf"};
  if (settings_.gzip) headers.emplace_back("Content-Encoding: gzip");
  return http_.post("", headers, body);
}

std::string Receiver::quote(std::string_view text) const {
  const std::string safe = settings_.without_credentials(std::string(trimmed(text)));
  return safe.empty() ? "" : ": " + printable(to_utf8(safe.substr(0, kLongestQuote)));
}

}  // namespace belay::cli::pushing
