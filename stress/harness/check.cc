#include "stress/harness/check.h"

#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <exception>

#include "stress/harness/strings.h"

namespace belay::stress {
namespace {

constexpr size_t kMostChecksKept = 2000;

std::vector<NumericCheck>& kept_checks() {
  static std::vector<NumericCheck> checks;
  return checks;
}

void keep_check(std::string_view what, double actual, double least, double most) {
  if (kept_checks().size() < kMostChecksKept)
    kept_checks().push_back({std::string(what), actual, least, most});
}

}  // namespace

const std::vector<NumericCheck>& numeric_checks() { return kept_checks(); }

void append(std::string& out, std::string_view part) { out += part; }

void append(std::string& out, double part) {
  std::array<char, 320> digits{};
  const int decimals = part == std::floor(part) ? 0 : 2;
  out.append(digits.data(), std::snprintf(digits.data(), digits.size(), "%.*f", decimals, part));
}

void fail(std::string message) { throw Failure{std::move(message)}; }

void hang(std::string_view awaited) { fail(text("hang: waited ", kPatience, " s for ", awaited)); }

void skip(std::string reason) { throw Skip{std::move(reason)}; }

void require_near(std::string_view what, double actual, double expected, double tolerance) {
  keep_check(what, actual, expected - tolerance, expected + tolerance);
  require(std::abs(actual - expected) <= tolerance, what, ": ", actual, ", expected ", expected, " within ",
          tolerance);
}

void require_sampled_bytes(std::string_view what, double actual, double expected, double interval) {
  require_near(what, actual, expected, 5 * std::sqrt(expected * interval));
}

void require_at_least(std::string_view what, double actual, double least) {
  keep_check(what, actual, least, INFINITY);
  require(actual >= least, what, ": ", actual, ", expected at least ", least);
}

void require_at_most(std::string_view what, double actual, double most) {
  keep_check(what, actual, -INFINITY, most);
  require(actual <= most, what, ": ", actual, ", expected at most ", most);
}

void require_mention(std::string_view what, std::string_view actual, std::string_view part) {
  require(mentions(actual, part), what, " does not mention \"", part, "\": ", actual.substr(0, 2000));
}

double now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) / 1e9);
}

void sleep_for(double seconds) {
  const auto nanos = static_cast<long>(seconds * 1e9);
  timespec left{.tv_sec = nanos / 1'000'000'000, .tv_nsec = nanos % 1'000'000'000};
  while (nanosleep(&left, &left) != 0 && errno == EINTR) {
  }
}

int run_program(std::string_view name, int failed, int (*body)(int, char**), int argc, char** argv) {
  std::string message;
  try {
    return body(argc, argv);
  } catch (const Failure& failure) {
    message = failure.message;
  } catch (const std::exception& error) {
    message = error.what();
  }
  message = text(name, ": ", message, "\n");
  fwrite(message.data(), 1, message.size(), stderr);
  return failed;
}

}  // namespace belay::stress
