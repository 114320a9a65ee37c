#include "agent/cli/target/launch.h"

#include <algorithm>
#include <cstring>

namespace belay::cli {
namespace {

using Words = std::vector<std::string>;

constexpr size_t kFirstEntryOffsetAt = 24;
constexpr int kDeepestOptionFile = 3;

// HotSpot's PerfDataEntry.
struct PerfEntry {
  uint32_t length;
  uint32_t name_offset;
  uint32_t vector_length;
  uint32_t kind;
  uint32_t data_offset;
};

// The launcher's options whose value is the next word.
constexpr std::string_view kOptionsWithValue =
    "-cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules --limit-modules "
    "--add-exports --add-opens --add-reads --patch-module --enable-native-access --source";

std::string text_at(std::string_view bytes, size_t offset) {
  bytes.remove_prefix(std::min(offset, bytes.size()));
  return std::string(bytes.substr(0, bytes.find('\0')));
}

std::string read_its_file(const Process& jvm, std::string path) {
  if (!path.starts_with('/')) {
    const std::optional<std::string> folder = read_link_at(jvm.folder(), "cwd");
    if (!folder) return "";
    path = formatted("{}/{}", *folder, path);
  }
  const Result<Descriptor> file = jvm.open_path(path, O_RDONLY);
  return file ? read_all(file->get()).value_or("") : "";
}

// A JVM that is killed leaves its file, and a later process can have its pid.
std::string read_if_made_by(const Process& jvm, const std::string& path) {
  constexpr std::chrono::milliseconds kClockGrain{20};
  const Result<Descriptor> file = jvm.open_path(path, O_RDONLY);
  const std::optional<struct stat> status = file ? file->status() : std::nullopt;
  if (!status || status->st_uid != jvm.identity().user) return "";
  const auto written =
      std::chrono::seconds(status->st_mtim.tv_sec) + std::chrono::nanoseconds(status->st_mtim.tv_nsec);
  const auto age = std::chrono::system_clock::now().time_since_epoch() - written;
  return age <= jvm.age_of(jvm.pid()) + kClockGrain ? read_all(file->get()).value_or("") : "";
}

// Quotes count as blanks, which is exact enough to find a flag.
Words words_of(std::string_view text) {
  Words words;
  for (const std::string_view whole_line : pieces(text, '\n')) {
    std::string line(whole_line);
    if (trimmed(line).starts_with('#')) continue;
    std::ranges::replace_if(
        line, [](char c) { return c == '\t' || c == '\r' || c == '"' || c == '\''; }, ' ');
    for (const std::string_view word : pieces(line, ' ')) words.emplace_back(word);
  }
  return words;
}

Words words_of_variable(const Words& environment, const std::string& name) {
  for (const std::string& entry : environment) {
    if (entry.starts_with(name + "=")) return words_of(entry.substr(name.size() + 1));
  }
  return {};
}

void scan(const Process& jvm, const Words& words, std::string_view flag, int depth, bool& on) {
  for (std::string_view word : words) {
    for (const std::string_view prefix : {"@", "-XX:Flags=", "-XX:VMOptionsFile="}) {
      if (depth < kDeepestOptionFile && word.starts_with(prefix)) {
        scan(jvm, words_of(read_its_file(jvm, std::string(word.substr(prefix.size())))), flag, depth + 1, on);
      }
    }
    // A Flags file leaves "-XX:" out, and the JDK's tools put "-J" before it.
    if (word.ends_with(flag)) {
      word.remove_suffix(flag.size());
      if (word == "+" || word.ends_with("-XX:+")) on = true;
      if (word == "-" || word.ends_with("-XX:-")) on = false;
    }
  }
}

}  // namespace

std::optional<std::string> find_perf_counter(std::string_view file, std::string_view name) {
  uint32_t first = 0;
  if (!file.starts_with("\xca\xfe\xc0\xc0") || file.size() < kFirstEntryOffsetAt + sizeof(first))
    return std::nullopt;
  std::memcpy(&first, &file[kFirstEntryOffsetAt], sizeof(first));
  PerfEntry entry{};
  for (size_t at = first; at + sizeof(entry) <= file.size(); at += entry.length) {
    std::memcpy(&entry, &file[at], sizeof(entry));
    if (entry.length < sizeof(entry)) break;
    const std::string_view bytes = file.substr(at, entry.length);
    if (text_at(bytes, entry.name_offset) == name) return text_at(bytes, entry.data_offset);
  }
  return std::nullopt;
}

std::string perf_counter(const Process& jvm, std::string_view name) {
  const std::string own = std::to_string(jvm.pid_in_own_namespace());
  if (jvm.is_closed()) {
    const std::string path = formatted("/tmp/hsperfdata_{}/{}", user_name(jvm.identity().user), own);
    return find_perf_counter(read_if_made_by(jvm, path), name).value_or("");
  }
  // A monitoring JVM maps other JVMs' files as well.
  for (const FileMapping& file : jvm.mapped_files()) {
    if (file.path.find("/hsperfdata_") != std::string::npos && base_name(file.path) == own)
      return find_perf_counter(read_its_file(jvm, file.path), name).value_or("");
  }
  return "";
}

bool launched_with(const Process& jvm, std::string_view flag) {
  const Words environment = jvm.read_strings("environ");
  bool on = false;
  // In the order in which the JVM applies them: the last one wins.
  for (const Words& words : {words_of_variable(environment, "JAVA_TOOL_OPTIONS"),
                             words_of_variable(environment, "JDK_JAVA_OPTIONS"), jvm.read_strings("cmdline"),
                             words_of_variable(environment, "_JAVA_OPTIONS")}) {
    scan(jvm, words, flag, 0, on);
  }
  return on;
}

std::string java_command_in(const Words& command_line) {
  // A loader may come before java; a program that embeds the JVM is its own name.
  auto word = std::ranges::find(command_line, "java", base_name);
  if (word == command_line.end()) {
    word = command_line.begin();
  } else {
    const std::vector<std::string_view> with_value = pieces(kOptionsWithValue, ' ');
    for (++word; word != command_line.end() && (word->starts_with('-') || word->starts_with('@')); ++word) {
      if (std::ranges::count(with_value, *word) > 0 && word + 1 != command_line.end()) ++word;
    }
  }
  return joined(std::ranges::subrange(word, command_line.end()), " ");
}

std::string java_command(const Process& jvm) {
  const std::string published = perf_counter(jvm, "sun.rt.javaCommand");
  return published.empty() ? java_command_in(jvm.read_strings("cmdline")) : published;
}

}  // namespace belay::cli
