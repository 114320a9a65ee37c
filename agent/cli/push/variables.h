#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "agent/cli/base/failure.h"
#include "agent/profile/writers/protobuf/excerpt.h"

namespace belay::cli::pushing {

// Any value may be a credential, so messages name the variable and never quote it.
struct Variable {
  std::string name;
  std::string value;  // Empty means unset.

  // From key=value,key=value, with %XX decoded in the values.
  Outcome<profile::Attributes> pairs() const;
};

// The OTEL_* variables of a file, and behind them those of the environment.
class Variables {
 public:
  // `file` may be empty.
  static Outcome<Variables> read(const std::string& file, char** environment);

  Variable get(const std::string& name) const { return first_of({name}); }
  // OTEL_EXPORTER_OTLP_PROFILES_ENDING, or else OTEL_EXPORTER_OTLP_ENDING.
  Variable of_exporter(std::string_view ending) const;

  std::vector<std::string> warnings;

 private:
  Outcome<> take_file(const std::string& file);
  Variable first_of(std::initializer_list<std::string> names) const;

  std::map<std::string, std::string> in_file_;
  std::map<std::string, std::string> in_environment_;
};

// Nothing if a % lacks its two digits.
std::optional<std::string> percent_decoded(std::string_view text);

}  // namespace belay::cli::pushing
