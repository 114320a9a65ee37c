#include "agent/cli/push/http.h"

#include <csignal>

#include "agent/cli/base/bridge.h"

namespace belay::cli::pushing {
namespace {

class BridgedHttp final : public Http {
 public:
  explicit BridgedHttp(const Settings& settings) : settings_(settings) {}

  Outcome<> connect() {
    if (bridge_ != nullptr) return Ok{};
    Outcome<std::unique_ptr<Bridge>> opened = Bridge::open(bridge::kPost, "Install libcurl4 or libcurl.");
    if (!opened)
      return command_failed("push needs libcurl.so.4, which could not be loaded: " + opened.error().cause,
                            opened.error().fix);
    bridge_ = std::move(*opened);
    return Ok{};
  }

  Response post(const std::string& query, const std::vector<std::string>& headers,
                std::string_view body) override {
    // One ends with the thread that started it.
    if (bridge_ != nullptr && bridge_->has_ended()) bridge_.reset();
    if (const Outcome<> connected = connect(); !connected) return {.body = connected.error().cause};
    bridge::Fields request{url_with(query),       std::to_string(settings_.timeout.count()),
                           settings_.certificate, settings_.client_certificate,
                           settings_.client_key,  std::string(body)};
    request.insert(request.end(), headers.begin(), headers.end());
    for (const auto& [name, value] : settings_.headers)
      request.push_back(name + (value.empty() ? ";" : ": " + value));
    const std::optional<bridge::Fields> answer = bridge_->ask(request);
    if (!answer) {
      bridge_.reset();
      return {.body = "belay-bridge ended"};
    }
    return {.status = to_integer<long>((*answer)[0]).value_or(0),
            .body = (*answer)[1],
            .retry_after = std::chrono::seconds(to_integer<int64_t>((*answer)[2]).value_or(0))};
  }

 private:
  std::string url_with(const std::string& query) const {
    std::string url = settings_.address;
    if (!settings_.login.empty()) url.insert(url.find("://") + 3, settings_.login + "@");
    for (char separator = '?'; const std::string& part : {settings_.query, query}) {
      if (!part.empty()) url += std::exchange(separator, '&') + part;
    }
    return url;
  }

  const Settings& settings_;
  std::unique_ptr<Bridge> bridge_;
};

}  // namespace

Outcome<std::unique_ptr<Http>> Http::open(const Settings& settings) {
  signal(SIGPIPE, SIG_IGN);  // It goes on sending when nobody reads its log.
  auto http = std::make_unique<BridgedHttp>(settings);
  if (const Outcome<> connected = http->connect(); !connected) return connected.error();
  return std::unique_ptr<Http>(std::move(http));
}

}  // namespace belay::cli::pushing
