#pragma once

#include "agent/cli/push/http.h"

namespace belay::cli::pushing {

struct Verdict {
  enum class Kind : uint8_t {
    kAccepted,
    kTooLarge,
    kBadData,  // It will never take these samples, though it takes others.
    kBusy,     // Or out of reach. OTLP says to retry.
    kRefused,  // Not for what the request holds: somebody must mend the credentials, the URL or the receiver.
  };

  Kind kind = Kind::kAccepted;
  std::string text;  // Safe to log. With kAccepted, empty unless it warns.
  std::chrono::seconds retry_after{0};
};

// The two protocols: how an excerpt becomes a request, and what the answer means.
class Receiver {
 public:
  Receiver(const Settings& settings, OutputSettings output, Http& http)
      : settings_(settings), output_(std::move(output)), http_(http) {}

  Verdict send(const profile::Excerpt& excerpt);

 private:
  std::string encode(const profile::Excerpt& excerpt) const;
  Response post(const profile::Excerpt& excerpt, const std::string& message);
  std::string quote(std::string_view text) const;

  const Settings& settings_;
  OutputSettings output_;
  Http& http_;
};

}  // namespace belay::cli::pushing
