#include "agent/cli/target/debuginfod.h"

#include <cstdlib>
#include <memory>
#include <set>

#include "agent/cli/base/bridge.h"
#include "agent/cli/base/folder_entry.h"
#include "agent/cli/target/preconditions.h"
#include "agent/cli/terminal/waiting.h"
#include "agent/profile/symbols/elf_file.h"
#include "agent/profile/symbols/extract.h"
#include "agent/profile/symbols/symbols.h"

namespace belay::cli {
namespace {

using options::LogLevel;

bool has_servers() {
  const char* urls = std::getenv("DEBUGINFOD_URLS");
  return urls != nullptr && !trimmed(urls).empty();
}

// A failure is an errno.
Result<std::string, int> find_on(Bridge& servers, const std::string& build_id) {
  const std::optional<bridge::Fields> answer = servers.ask({build_id});
  if (!answer) return EPIPE;
  if (const int error = to_integer<int>(answer->front()).value_or(0); error != 0) return error;
  return answer->back();
}

std::optional<profile::ElfFile> open_as_seen_by(const Process& jvm, const std::string& path) {
  Result<Descriptor> file = jvm.open_path(path, O_RDONLY);
  if (!file) return std::nullopt;
  return profile::ElfFile::read(profile::ElfBytes(std::move(*file)));
}

// Empty if the JVM can find the library's symbols by itself.
std::string id_if_stripped(const Process& jvm, const std::string& library) {
  const std::optional<profile::ElfFile> file = open_as_seen_by(jvm, library);
  if (!file || file->section_of_type(SHT_SYMTAB) != nullptr) return {};
  const std::string id = file->build_id();
  if (id.empty() || open_as_seen_by(jvm, profile::SymbolSearch().path_by_id(id))) return {};
  const std::string folder = profile::fetched_folder_name(jvm.identity().user);
  return open_as_seen_by(jvm, formatted("/tmp/{}/{}", folder, profile::fetched_file_name(id))) ? "" : id;
}

// The file gets its name only once it is whole.
Status leave_for(const Process& jvm, const std::string& build_id, std::string_view symbols) {
  const Result<Descriptor> temporary = jvm.open_path("/tmp", O_PATH | O_DIRECTORY);
  if (!temporary) return temporary.error();
  const DeferredInterrupts deferred;
  const Identity owner = jvm.identity();
  const ActingAs acting(owner);
  const FolderEntry place = beside(*temporary, profile::fetched_folder_name(owner.user));
  mkdirat(place.folder.get(), place.name.c_str(), S_IRWXU);
  const Descriptor folder = place.open(O_PATH | O_DIRECTORY);
  const std::optional<struct stat> status = folder.status();
  if (!status) return Error{last_error()};
  if (status->st_uid != owner.user) return Error{formatted("/tmp/{} is another user's", place.name)};
  const FolderEntry scratch = beside(folder, "." + random_name());
  const Descriptor file = scratch.open(O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  const TemporaryFile unfinished(beside(folder, scratch.name));
  const std::string name = profile::fetched_file_name(build_id);
  if (!file || !write_all(file.get(), symbols) ||
      renameat(folder.get(), scratch.name.c_str(), folder.get(), name.c_str()) != 0) {
    return Error{last_error()};
  }
  return Ok{};
}

Status hand_over(const Process& jvm, const std::string& build_id, const std::string& debug_file) {
  const std::optional<profile::ElfFile> file = profile::ElfFile::open(absolute(debug_file));
  if (!file || file->build_id() != build_id) return Error{"the server sent another file"};
  const std::string symbols = profile::extract_symbols(*file);
  if (symbols.empty()) return Error{"the server's file has none"};
  return leave_for(jvm, build_id, symbols);
}

}  // namespace

std::string fetch_debug_file(const std::string& build_id) {
  if (!has_servers()) return {};
  const auto servers = Bridge::open(bridge::kDebugFile);
  if (!servers) return {};
  const Result<std::string, int> path = find_on(**servers, build_id);
  return path ? absolute(*path) : "";
}

void supply_symbols(const Process& jvm, Console& console) {
  if (!has_servers() || (!jvm.is_closed() && libjvm_of(jvm).empty())) return;
  const auto servers = Bridge::open(bridge::kDebugFile);
  if (!servers)
    return console.log(LogLevel::kWarn, "DEBUGINFOD_URLS is set, but libdebuginfod is not installed: " +
                                            servers.error().cause);
  if (!jvm.shows_mapped_files())
    return console.log(LogLevel::kWarn, "debuginfod is not asked: only root may list this JVM's libraries");
  std::set<std::string> libraries;
  for (const FileMapping& file : jvm.mapped_files()) {
    if (file.executable) libraries.insert(file.path);
  }
  for (const std::string& library : libraries) {
    const std::string id = id_if_stripped(jvm, library);
    if (id.empty()) continue;
    console.log(LogLevel::kInfo, "Asking debuginfod for the symbols of " + library);
    const Result<std::string, int> path = find_on(**servers, id);
    if (path) {
      if (const Status left = hand_over(jvm, id, *path); !left)
        console.log(LogLevel::kWarn, formatted("No symbols for {}: {}", library, left.error().message));
    } else if (path.error() != ENOENT) {
      // A server that is down would make every library wait out the same timeout.
      return console.log(LogLevel::kWarn, "debuginfod failed: " + error_text(path.error()));
    }
  }
}

}  // namespace belay::cli
