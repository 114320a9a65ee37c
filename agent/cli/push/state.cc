#include "agent/cli/push/state.h"

#include <sys/file.h>

#include <algorithm>
#include <filesystem>

#include "agent/plumbing/text.h"

namespace belay::cli::pushing {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNameAnother = "Name another folder with --state.";

std::optional<Position> parse_position(std::string_view line) {
  std::array<uint64_t, 6> numbers{};
  for (uint64_t& number : numbers) {
    const std::optional<uint64_t> parsed = to_integer(take_until(line, " "));
    if (!parsed) return std::nullopt;
    number = *parsed;
  }
  const auto [version, size, sent, after_ns, done, gone_since] = numbers;
  if (version != 1 || !line.ends_with('\n')) return std::nullopt;
  line.remove_suffix(1);
  return Position{std::string(line), size, sent, after_ns, done != 0, static_cast<int64_t>(gone_since)};
}

}  // namespace

std::string digest_of(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return formatted("{:016x}", hash);
}

Outcome<std::vector<std::string>> files_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!base_name(entry->path().native()).starts_with('.')) paths.push_back(entry->path());
  }
  if (error) return command_failed(formatted("Could not list {}: {}", folder, error.message()));
  std::ranges::sort(paths);
  return paths;
}

Outcome<> write_durably(const std::string& folder, const std::string& name, std::string_view bytes) {
  const Descriptor parent(folder, O_RDONLY | O_DIRECTORY);
  const Descriptor file(!parent ? -1
                                : openat(parent.get(), ".new",
                                         O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
                                         S_IRUSR | S_IWUSR));
  if (file && write_all(file.get(), bytes) && fsync(file.get()) == 0 &&
      renameat(parent.get(), ".new", parent.get(), name.c_str()) == 0) {
    fsync(parent.get());
    return Ok{};
  }
  const Failure failure = command_failed(system_error("Could not write in", folder).message);
  if (file) unlinkat(parent.get(), ".new", 0);
  return failure;
}

Outcome<State> State::open(const std::string& folder) {
  State state;
  state.folder_ = folder;
  bool in_use = false;
  Outcome<> ready = state.lock(in_use);
  if (ready) ready = state.load();
  if (!ready) return ready.error();
  return state;
}

Outcome<State> State::open_default(std::string_view purpose, bool any_free) {
  const char* chosen = getenv("XDG_STATE_HOME");
  const char* home = getenv("HOME");
  const bool has_chosen = chosen != nullptr && *chosen == '/';
  if (!has_chosen && (home == nullptr || *home != '/'))
    return bad_options("There is no home folder to keep the position in", "Name a folder with --state.");
  const std::string stem = formatted("{}{}/belay/push/{}", has_chosen ? chosen : home,
                                     has_chosen ? "" : "/.local/state", digest_of(purpose));
  for (int number = 0;; ++number) {
    State state;
    state.folder_ = formatted("{}-{}", stem, number);
    bool in_use = false;
    Outcome<> ready = state.lock(in_use);
    if (in_use && any_free) continue;
    if (ready) ready = state.load();
    if (!ready) return ready.error();
    return state;
  }
}

Outcome<> State::lock(bool& in_use) {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (!error) folder_ = fs::canonical(folder_, error).native();
  if (error)
    return command_failed("Could not make the folder for push's state: " + error.message(), kNameAnother);
  lock_ = Descriptor(
      ::open((folder_ + "/lock").c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!lock_ || flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    in_use = errno == EWOULDBLOCK;
    return in_use ? command_failed("Another belay push is using " + folder_)
                  : command_failed(system_error("Could not lock", folder_).message, kNameAnother);
  }
  for (const std::string& path : {folder_ + "/positions", spool()}) {
    struct stat status{};
    if ((mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) || lstat(path.c_str(), &status) != 0)
      return command_failed(system_error("Could not make", path).message, kNameAnother);
    // Files in them get deleted, so a link must not lead elsewhere.
    if (!S_ISDIR(status.st_mode)) return command_failed(path + " is not a folder", kNameAnother);
  }
  return Ok{};
}

Outcome<> State::load() {
  const Outcome<std::vector<std::string>> paths = files_in(folder_ + "/positions");
  if (!paths) return paths.error();
  for (const std::string& path : *paths) {
    const std::optional<std::string> line = read_file_at(AT_FDCWD, path);
    if (!line) return command_failed(system_error("Could not read", path).message);
    const std::optional<Position> position = parse_position(*line);
    if (!position) {
      return command_failed(path + " is damaged, or from a later release",
                            "If you delete it, its recording is sent again.");
    }
    positions_[base_name(path)] = *position;
  }
  return Ok{};
}

Outcome<> State::save(const std::string& key, const Position& position) {
  positions_[key] = position;
  return write_durably(folder_ + "/positions", key,
                       formatted("1 {} {} {} {:d} {} {}\n", position.size, position.sent, position.after_ns,
                                 position.done, position.gone_since, position.path));
}

void State::forget(const std::string& key) {
  unlink(formatted("{}/positions/{}", folder_, key).c_str());
  positions_.erase(key);
}

}  // namespace belay::cli::pushing
