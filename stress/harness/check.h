#pragma once

// How a scenario ends early. The runner catches these, and gathers the evidence.

#include <string>
#include <string_view>
#include <vector>

namespace belay::stress {

using Words = std::vector<std::string>;

struct Failure {
  std::string message;
};

struct Skip {
  std::string reason;
};

void append(std::string& out, std::string_view part);
void append(std::string& out, double part);  // Whole numbers in full, others to two decimals.

// Joins strings and numbers.
template <typename... Parts>
std::string text(const Parts&... parts) {
  std::string out;
  (append(out, parts), ...);
  return out;
}

[[noreturn]] void fail(std::string message);
[[noreturn]] void hang(std::string_view awaited);
[[noreturn]] void skip(std::string reason);

template <typename... Parts>
void require(bool condition, const Parts&... message) {
  if (!condition) fail(text(message...));
}
void require_near(std::string_view what, double actual, double expected, double tolerance);
// Within five standard deviations, for allocations that are sampled at random.
void require_sampled_bytes(std::string_view what, double actual, double expected,
                           double interval = 512 * 1024);
void require_at_least(std::string_view what, double actual, double least);
void require_at_most(std::string_view what, double actual, double most);
// The trial's first numeric checks, whether or not they passed. They show a limit that chance could cross.
struct NumericCheck {
  std::string what;
  double actual = 0;
  double least = 0;
  double most = 0;
};
const std::vector<NumericCheck>& numeric_checks();

void require_mention(std::string_view what, std::string_view actual, std::string_view part);  // In any case.

// The status that `body` returns; or, if it throws, `failed`, after a message under the program's name.
int run_program(std::string_view name, int failed, int (*body)(int, char**), int argc, char** argv);

// Seconds after which one step counts as a hang. It is long because the machine may be overloaded.
inline constexpr double kPatience = 120;

double now();  // CLOCK_MONOTONIC, in seconds.
void sleep_for(double seconds);

// Polls until `done()`; false if that takes more than `seconds`.
template <typename Condition>
bool happens_within(double seconds, Condition done) {
  const double start = now();
  while (!done()) {
    const double waited = now() - start;
    if (waited > seconds) return false;
    sleep_for(waited < 1 ? 0.001 + (waited / 10) : 0.1);
  }
  return true;
}

template <typename Condition>
void wait_until(std::string_view awaited, Condition done) {
  if (!happens_within(kPatience, done)) hang(awaited);
}

}  // namespace belay::stress
