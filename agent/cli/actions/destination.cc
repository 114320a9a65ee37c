#include "agent/cli/actions/destination.h"

#include <cstdio>

#include "agent/cli/terminal/waiting.h"
#include "agent/profile/writers/claim.h"

namespace belay::cli {
namespace {

constexpr mode_t kNewFileMode = 0666;

FolderEntry scratch_beside(const FolderEntry& place) {
  return beside(place.folder, ".belay-" + random_name());
}

// The length of a leading /proc/PID/root or /proc/PID/cwd, or 0. Only the kernel can follow those links.
size_t process_folder_length(std::string_view path) {
  const std::vector<std::string_view> names = pieces(path, '/');
  if (!path.starts_with("/proc/") || names.size() < 4 || (names[2] != "root" && names[2] != "cwd")) return 0;
  return static_cast<size_t>(names[3].data() - path.data());
}

Result<FolderEntry> place_of(const std::string& path) {
  // A user may be able to write in the current folder without being able to reach it from the root.
  if (path.find('/') == std::string::npos) {
    FolderEntry here{Descriptor(".", O_PATH), path};
    if (const auto entry = here.status(); !entry || !S_ISLNK(entry->st_mode)) return here;
  }
  const size_t length = process_folder_length(path);
  const Descriptor root(length == 0 ? "/" : path.substr(0, length), O_PATH);
  if (!root) return Error{last_error()};
  return locate(root.get(), absolute(path).substr(length));
}

// A full disk or a network file system may own up only at fsync.
bool write_durably(const Descriptor& file, const Destination::Fill& fill) {
  return fill(file.get()) && (fsync(file.get()) == 0 || errno == EINVAL);
}

}  // namespace

Outcome<Destination> Destination::open(const std::string& path) {
  Destination destination;
  if (path.empty() || path == "-" || path == "/dev/stdout") return destination;
  destination.path_ = path;
  // These name an open descriptor, which has no place in any folder.
  if (path.starts_with("/dev/fd/") || path == "/dev/stderr" ||
      (path.starts_with("/proc/") && process_folder_length(path) == 0)) {
    destination.stream_ = Descriptor(path, O_WRONLY | O_APPEND);
    if (!destination.stream_) return destination.cannot("open");
  } else if (const Outcome<> opened = destination.open_in_folder(); !opened) {
    return opened.error();
  }
  return destination;
}

Outcome<> Destination::open_in_folder() {
  Result<FolderEntry> place = place_of(path_);
  if (!place) return cannot("open", place.error().message);
  const std::optional<struct stat> existing = place->status();
  if (!existing) {
    if (errno != ENOENT) return cannot("open");
    FolderEntry trial = scratch_beside(*place);
    if (!trial.open(O_WRONLY | O_CREAT | O_EXCL)) return cannot("open");
    const TemporaryFile temporary(std::move(trial));
  } else if (place->was_planted(*existing)) {
    return cannot("open", "it is another user's file in a shared folder");
  } else if (!S_ISREG(existing->st_mode)) {
    // As for any program, opening a FIFO waits for its reader.
    stream_ = Descriptor(place->name, O_WRONLY | O_NOFOLLOW | O_NOCTTY, place->folder.get());
    if (!stream_) return cannot("open");
    return Ok{};
  } else if (!place->open(O_WRONLY)) {
    return cannot("open");
  }
  place_ = std::move(*place);
  return Ok{};
}

std::optional<FileId> Destination::existing_file() const {
  return is_regular_file() ? file_id(place_.open(O_PATH).get()) : std::nullopt;
}

Outcome<> Destination::accept(Format format) const {
  if (path_.empty() && traits_of(format).binary && isatty(STDOUT_FILENO) == 1) {
    return Failure{formatted("{} is a binary format, and the output is a terminal", name_of(format)),
                   "Name a file with -f, or redirect the output."};
  }
  return Ok{};
}

Outcome<Descriptor> Destination::share(TemporaryFile& created, Console& console) {
  if (!is_regular_file()) return cannot("open", "a session that outlives this command needs a regular file");
  const auto vet = [&](const struct stat& status) {
    return S_ISREG(status.st_mode) && !place_.was_planted(status) ? Status(Ok{})
                                                                  : Error{"another user replaced it"};
  };
  auto claimed = profile::claim_file(place_.folder.get(), place_.name,
                                     {.open_flags = O_NOFOLLOW, .mode = kNewFileMode, .vet = vet});
  if (!claimed) return cannot("open", claimed.error().message);
  console.log_each(options::LogLevel::kWarn, claimed->notes);
  if (claimed->name != place_.name) {
    path_ = path_.substr(0, path_.rfind('/') + 1) + claimed->name;
    place_.name = claimed->name;
  }
  if (claimed->created) created = TemporaryFile(beside(place_.folder, place_.name));
  return std::move(claimed->file);
}

Outcome<> Destination::write(std::string_view bytes, Console& console) {
  return write_with([&](int descriptor) { return write_all(descriptor, bytes); }, console);
}

Outcome<> Destination::write_with(const Fill& fill, Console& console) {
  if (path_.empty()) {
    if (fill(STDOUT_FILENO)) return Ok{};
    return command_failed("Could not write to standard output: " + last_error());
  }
  if (is_regular_file()) {
    const DeferredInterrupts deferred;
    TemporaryFile created;
    const Outcome<Descriptor> claimed = share(created, console);
    Outcome<> written = claimed ? replace(fill) : claimed.error();
    if (written) created.keep();
    return written;
  }
  if (!fill(stream_.get())) return cannot("write");
  return Ok{};
}

Outcome<> Destination::replace(const Fill& fill) const {
  const FolderEntry scratch = scratch_beside(place_);
  const std::optional<struct stat> old = place_.status();
  const Descriptor file = scratch.open(O_WRONLY | O_CREAT | O_EXCL, old ? S_IRUSR | S_IWUSR : kNewFileMode);
  if (!file) return old && (errno == EACCES || errno == EROFS) ? overwrite(fill) : cannot("write");
  const TemporaryFile temporary(beside(scratch.folder, scratch.name));
  if (old) fchmod(file.get(), old->st_mode & kNewFileMode);
  if (!write_durably(file, fill)) return cannot("write");
  if (renameat(scratch.folder.get(), scratch.name.c_str(), place_.folder.get(), place_.name.c_str()) == 0)
    return Ok{};
  // EBUSY is a file that is mounted into a container by itself.
  return errno == EBUSY || errno == EPERM ? overwrite(fill) : cannot("write");
}

Outcome<> Destination::overwrite(const Fill& fill) const {
  const Descriptor file = place_.open(O_WRONLY);
  const std::optional<struct stat> status = file.status();
  if (!status) return cannot("write");
  if (place_.was_planted(*status)) return cannot("write", "another user replaced it");
  if (ftruncate(file.get(), 0) != 0 || !write_durably(file, fill)) return cannot("write");
  return Ok{};
}

Failure Destination::cannot(std::string_view verb, const std::string& why) const {
  return command_failed(formatted("Could not {} output file {}: {}", verb, path_.empty() ? "-" : path_, why));
}

}  // namespace belay::cli
