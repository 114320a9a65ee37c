#include "agent/perf/kernel_files.h"

#include <dirent.h>

#include <algorithm>
#include <cerrno>

#include "agent/perf/numbers.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"

namespace belay::perf {
namespace {

std::optional<uint64_t> number_in(const std::string& path) {
  const std::optional<std::string> text = read_file_at(AT_FDCWD, path);
  return text ? to_number(*text) : std::nullopt;
}

std::string nearest_in(std::initializer_list<std::string> folders, std::string_view typed) {
  std::vector<std::string> names;
  for (const std::string& folder : folders) {
    DIR* listing = opendir(folder.c_str());
    if (listing == nullptr) continue;
    while (const dirent* entry = readdir(listing)) {
      if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
    }
    closedir(listing);
  }
  return suggestion(typed, {names.begin(), names.end()});
}

// A format such as "config:0-7,32-35" says where the value's bits go, lowest first.
bool place_bits(std::string_view format, uint64_t value, Event& event) {
  constexpr std::array<std::string_view, 3> kConfigs = {"config", "config1", "config2"};
  constexpr uint64_t kLastBit = 63;
  const auto* config = std::ranges::find(kConfigs, take_until(format, ":"));
  if (config == kConfigs.end()) return false;
  uint64_t& word = event.configs[config - kConfigs.begin()];
  for (std::string_view range : pieces(format.empty() ? "0-63" : format, ',')) {
    const uint64_t first = to_number(take_until(range, "-")).value_or(kLastBit + 1);
    const uint64_t last = std::min(to_number(range).value_or(first), kLastBit);
    for (uint64_t bit = first; bit <= last; ++bit, value >>= 1)
      word = (word & ~(uint64_t{1} << bit)) | ((value & 1) << bit);
  }
  return value == 0;
}

Status set_term(const std::string& folder, std::string_view term, Event& event) {
  const std::string_view key = take_until(term, "=");
  if (term == "?") return Ok{};  // A named event leaves this one to the user.
  std::optional<std::string> format = read_file_at(AT_FDCWD, formatted("{}/format/{}", folder, key));
  if (!format && key.starts_with("config")) format = key;
  if (!format) {
    return Error{formatted("its PMU has no event or term '{}'.{}", key,
                           nearest_in({folder + "/events", folder + "/format"}, key))};
  }
  const std::optional<uint64_t> value = term.empty() ? 1 : to_number(term);
  if (value && place_bits(trimmed(*format), *value, event)) return Ok{};
  return Error{formatted("'{}' does not fit the term {}, which is {}", term, key, trimmed(*format))};
}

}  // namespace

Status read_tracepoint(const KernelFolders& folders, std::string_view path, Event& event) {
  bool forbidden = false;
  for (const std::string& tracing : folders.tracing) {
    const std::string events = tracing + "/events";
    if (const std::optional<uint64_t> id = number_in(formatted("{}/{}/id", events, path))) {
      event.configs[0] = *id;
      return Ok{};
    }
    forbidden = forbidden || errno == EACCES;
    if (errno != ENOENT || !file_id(events)) continue;
    const std::string_view group = take_until(path, "/");
    const std::string folder = formatted("{}/{}", events, group);
    if (file_id(folder)) return Error{"the kernel has no such tracepoint." + nearest_in({folder}, path)};
    return Error{"the kernel has no such group of tracepoints." + nearest_in({events}, group)};
  }
  if (forbidden) {
    return Error{
        formatted("this user may not read {}. Run the command as root with --fdtransfer, or write trace:ID",
                  folders.tracing[0])};
  }
  return Error{formatted(
      "tracefs, which has the tracepoints' names, is not mounted at {}. Mount it, or write trace:ID",
      folders.tracing[0])};
}

Status read_pmu(const KernelFolders& folders, std::string_view pmu, std::string_view terms, Event& event) {
  const std::string folder = formatted("{}/{}", folders.pmus, pmu);
  const std::optional<uint64_t> type = number_in(folder + "/type");
  if (!type && event.name.is_probe()) {
    return Error{formatted("this kernel has no {}s. They need Linux 4.17, built with CONFIG_{}PROBE_EVENTS",
                           pmu, pmu == "kprobe" ? "K" : "U")};
  }
  if (!type) {
    return Error{formatted("this machine has no PMU '{}' in {}.{}", pmu, folders.pmus,
                           nearest_in({folders.pmus}, pmu))};
  }
  event.type = static_cast<uint32_t>(*type);
  for (const std::string_view term : pieces(terms, ':')) {
    const std::string named =
        read_file_at(AT_FDCWD, formatted("{}/events/{}", folder, term)).value_or(std::string(term));
    for (const std::string_view part : pieces(trimmed(named), ',')) {
      if (Status set = set_term(folder, part, event); !set) return set;
    }
  }
  return Ok{};
}

}  // namespace belay::perf
