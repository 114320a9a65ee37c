#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "agent/cli/push/flags.h"
#include "agent/cli/push/variables.h"

namespace belay::cli::pushing {

enum class Protocol : uint8_t { kOtlp, kPyroscope };

// Where and how to send.
struct Settings {
  static Outcome<Settings> from(const PushFlags& flags, const std::string& service,
                                const Variables& variables);

  // For a text of the receiver's, which may quote the request.
  std::string without_credentials(std::string text) const;

  Protocol protocol = Protocol::kOtlp;
  std::string address;  // The URL without the next two, and the only part that messages may show.
  std::string login;    // USER:PASSWORD, with %XX.
  std::string query;
  profile::Attributes headers;
  std::string certificate;
  std::string client_certificate;
  std::string client_key;
  bool gzip = true;
  std::chrono::milliseconds timeout{10'000};  // Of a request. Zero for none.
  profile::Attributes resource;               // Each key once.
};

}  // namespace belay::cli::pushing
