#include "agent/options/file_pattern.h"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <span>
#include <tuple>

#include "agent/options/options.h"
#include "agent/options/values.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"

namespace belay::options {
namespace {

// Removes "{TEXT}" from the front and returns TEXT.
Result<std::string> take_braced(std::string_view& rest) {
  if (rest.find('}') == kNowhere) return Error{"a brace is not closed"};
  return std::string(take_until(rest, "}").substr(1));
}

Result<std::string> variable(std::string_view& rest) {
  Result<std::string> name = take_braced(rest);
  if (!name) return name;
  const char* value =
      getenv(name->c_str());  // NOLINT(concurrency-mt-unsafe): there is no other way to read it.
  if (value == nullptr) return Error{formatted("the variable '{}' is not set", *name)};
  return std::string(value);
}

Result<std::string> sequence_number(std::string_view& rest, uint64_t sequence) {
  if (!rest.starts_with('{')) return std::to_string(sequence);
  Result<std::string> inside = take_braced(rest);
  if (!inside) return inside;
  const Result<uint64_t> modulus = parse_count(*inside, 1, UINT32_MAX);
  if (!modulus) return Error{"in %n{MAX}, " + modulus.error().message};
  return std::to_string(sequence % *modulus);
}

std::string timestamp(time_t time) {
  tm local{};
  localtime_r(&time, &local);
  std::array<char, 32> text{};
  return {text.data(), strftime(text.data(), text.size(), "%Y%m%d-%H%M%S", &local)};
}

// In place of a number and a time, where a pattern is matched against names.
constexpr char kAnyNumber = '\1';
constexpr char kAnyTime = '\2';
constexpr size_t kTimestampSize = 15;

// Consumes what follows a % sign. Without a pid or a sequence number, it gives the marks above.
Result<std::string> replacement(std::string_view& rest, std::optional<int> pid,
                                std::optional<uint64_t> sequence, time_t time) {
  if (rest.starts_with('{')) return variable(rest);
  if (rest.find_first_of("ptn%") != 0) return std::string("%");
  const char letter = rest.front();
  rest.remove_prefix(1);
  if (letter == 'p') return pid ? std::to_string(*pid) : std::string(1, kAnyNumber);
  if (letter == 't') return sequence ? timestamp(time) : std::string(1, kAnyTime);
  if (letter != 'n') return std::string("%");
  const Result<std::string> number = sequence_number(rest, sequence.value_or(0));
  return sequence || !number ? number : std::string(1, kAnyNumber);
}

Result<std::string> expand(std::string_view pattern, std::optional<int> pid, std::optional<uint64_t> sequence,
                           time_t time) {
  std::string path;
  std::string_view rest = pattern;
  while (rest.find('%') != kNowhere) {
    path += take_until(rest, "%");
    const Result<std::string> text = replacement(rest, pid, sequence, time);
    if (!text) return Error{formatted("Bad file name {}: {}", pattern, text.error().message)};
    path += *text;
  }
  return path.append(rest);
}

std::string as_glob(std::string_view marked) {
  std::string glob;
  for (const char next : marked) {
    if (next == '*' || next == '?' || next == '[' || next == '\\') glob += '\\';
    glob += next == kAnyNumber || next == kAnyTime ? '*' : next;
  }
  return glob;
}

// The number in a name that fits the marked pattern.
std::optional<uint64_t> number_in(std::string_view name, std::string_view marked) {
  uint64_t number = 0;
  for (const char next : marked) {
    size_t size = next == kAnyTime ? kTimestampSize : 1;
    if (next == kAnyNumber) {
      const auto [end, error] = std::from_chars(name.begin(), name.end(), number);
      if (error != std::errc()) return std::nullopt;
      size = end - name.begin();
    } else if (name.size() < size ||
               (next == kAnyTime ? name.find_first_not_of("0123456789-") < size : next != name.front())) {
      return std::nullopt;
    }
    name.remove_prefix(size);
  }
  return name.empty() ? std::optional(number) : std::nullopt;
}

}  // namespace

Result<std::string> expand_file_pattern(std::string_view pattern, int pid, uint64_t sequence, time_t time) {
  return expand(pattern, pid, sequence, time);
}

uint64_t next_sequence(std::string_view pattern, int pid) {
  const Result<std::string> marked = expand(pattern, pid, std::nullopt, 0);
  if (!marked || marked->find(kAnyNumber) == std::string::npos) return 0;
  const bool wraps = pattern.find("%n{") != std::string_view::npos;
  std::tuple<time_t, long, uint64_t> latest{};
  glob_t found{};
  glob(as_glob(*marked).c_str(), GLOB_NOSORT, nullptr, &found);
  for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
    const std::optional<uint64_t> number = number_in(path, *marked);
    struct stat status{};
    if (number && wraps) stat(path, &status);
    if (number) latest = std::max(latest, {status.st_mtim.tv_sec, status.st_mtim.tv_nsec, *number + 1});
  }
  globfree(&found);
  return std::get<uint64_t>(latest);
}

std::vector<std::string> folders_of_pattern(std::string_view pattern) {
  const Result<std::string> marked = expand(pattern, std::nullopt, std::nullopt, 0);
  if (!marked) return {};
  const size_t slash = marked->rfind('/');
  if (slash == std::string::npos) return {"./"};
  const std::string folder = marked->substr(0, slash + 1);
  if (folder.find_first_of({kAnyNumber, kAnyTime}) == std::string::npos) return {folder};
  std::vector<std::string> folders;
  glob_t found{};
  glob(as_glob(folder).c_str(), 0, nullptr, &found);
  for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
    if (number_in(path, folder)) folders.emplace_back(path);
  }
  globfree(&found);
  return folders;
}

}  // namespace belay::options
