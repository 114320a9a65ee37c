#include "agent/cli/attach/library.h"
#include "agent/cli/base/installation.h"

#include <sys/statvfs.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "agent/cli/target/preconditions.h"
#include "agent/plumbing/text.h"
#include "agent/profile/symbols/elf_file.h"
#include "safety/platform/libc.h"
#include "safety/platform/processor_names.h"

namespace belay::cli {
namespace {

constexpr int kBitsSpelt = 24;
constexpr size_t kDigitsAnnounced = 12;

// With a read-only root and a noexec /tmp, a container's /dev is often all that is left.
constexpr std::array<std::string_view, 5> kFoldersForCopies{"/tmp", "/var/tmp", "/dev/shm", "/run", "/dev"};

std::string copy_prefix(uint64_t content_hash) { return formatted(".libbelay-{:016x}-", content_hash); }

bool may_run_from(int fd) {
  struct statvfs volume{};
  return fstatvfs(fd, &volume) == 0 && (volume.f_flag & ST_NOEXEC) == 0;
}

Result<TemporaryFile> write_copy(const Process& jvm, std::string_view path, const std::string& name,
                                 std::string_view bytes) {
  const Result<Descriptor> folder = jvm.open_path(path, O_PATH | O_DIRECTORY);
  if (!folder) return folder.error();
  const std::optional<struct stat> status = folder->status();
  if (!status) return Error{last_error()};
  if (!may_run_from(folder->get())) return Error{"mounted noexec"};
  if ((status->st_mode & (S_IWGRP | S_IWOTH)) != 0 && (status->st_mode & S_ISVTX) == 0)
    return Error{"other users could replace the copy"};
  // In a folder that is not everyone's, root acts as its owner: a user namespace knows no other root.
  const ActingAs acting((status->st_mode & S_IWOTH) != 0 ? jvm.identity()
                                                         : Identity{status->st_uid, status->st_gid});
  FolderEntry place = beside(*folder, name);
  const Descriptor file = place.open(O_WRONLY | O_CREAT | O_EXCL);
  if (!file) return Error{last_error()};
  TemporaryFile copy(std::move(place));
  if (!write_all(file.get(), bytes) || fchmod(file.get(), S_IRUSR | S_IRGRP | S_IROTH) != 0)
    return Error{last_error()};
  return copy;
}

// Once a copy is deleted, any user may put a library under its name.
bool is_safely_there(const Process& jvm, std::string_view path, const std::string& name) {
  const Result<Descriptor> folder = jvm.open_path(path, O_PATH | O_DIRECTORY);
  struct stat status{};
  return folder && fstatat(folder->get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
         S_ISREG(status.st_mode) && status.st_nlink == 1 &&
         (status.st_uid == jvm.identity().user || status.st_uid == 0);
}

// From the start of an ELF file. Empty if it is none.
std::string processor_of(std::string_view elf) {
  const auto header =
      profile::ElfBytes(std::string(elf.substr(0, sizeof(Elf64_Ehdr)))).read_as<Elf64_Ehdr>(0);
  if (!header || !elf.starts_with(ELFMAG)) return "";
  const char* name = machine::processor_name(header->e_machine);
  return name != nullptr ? name : formatted("ELF machine {}", header->e_machine);
}

}  // namespace

bool needs_file_of_loaded_library(const Process& jvm) {
  return std::ranges::any_of(jvm.mapped_files(), [](const FileMapping& mapped) {
    return libc::forgets_library_names(base_name(mapped.path));
  });
}

Outcome<std::string> installed_path() {
  Outcome<std::string> path = installed_file("libbelay.so");
  if (path) return path;
  return Failure{path.error().cause, "Keep bin/ and lib/ together, or name the library with --libpath."};
}

std::string build_id_of(std::string_view elf) {
  const profile::ElfBytes bytes{std::string(elf)};
  for (const Elf64_Phdr& segment : profile::read_segments(bytes, 0)) {
    if (const auto id = profile::read_build_id(bytes, segment.p_offset, segment); !id.empty())
      return hex_bytes(id);
  }
  return "";
}

Outcome<> check_processor(const std::string& library_path, std::string_view library, const Descriptor& user,
                          std::string_view user_name) {
  const std::string wanted = processor_of(user.read_at(0, sizeof(Elf64_Ehdr)));
  const std::string given = processor_of(library);
  if (wanted.empty() || given.empty() || wanted == given) return Ok{};
  return Failure{
      formatted("{} is built for {}, and {} runs on {}", library_path, given, user_name, wanted),
      "Belay has a library for each processor that it supports. Name the right one with --libpath."};
}

std::string spell_for_build(const std::string& path, uint64_t build) {
  std::string filler;
  for (int bit = 0; bit < kBitsSpelt; ++bit) filler += ((build >> bit) & 1) != 0 ? "./" : "/";
  return std::string(path).insert(path.rfind('/') + 1, filler);
}

Outcome<Library> Library::find(const Process& jvm, const std::string& path_in_jvm) {
  const Outcome<std::string> path = path_in_jvm.empty() ? installed_path() : absolute(path_in_jvm);
  if (!path) return path.error();
  // A library that the JVM cannot see may still be one that this command can, and then it is copied.
  Result<Descriptor> file = path_in_jvm.empty() ? Error{} : jvm.open_path(*path, O_RDONLY);
  if (!file) file = Descriptor(*path, O_RDONLY | O_NONBLOCK);
  std::optional<std::string> bytes = *file ? read_all(file->get()) : std::nullopt;
  if (!bytes) return Failure{formatted("Could not read the library {}: {}", *path, last_error())};
  if (!bytes->starts_with("\177ELF")) return Failure{*path + " is not a shared library"};
  // By libjvm, since the program may be an emulator. A JVM whose files cannot be read is left to judge.
  if (const Result<Descriptor> libjvm = jvm.open_path(libjvm_of(jvm), O_RDONLY)) {
    const Outcome<> fits = check_processor(*path, *bytes, *libjvm, formatted("process {}", jvm.pid()));
    if (!fits) return fits.error();
  }
  return Library{*path, std::move(*bytes), file_id(file->get())};
}

bool Library::is_build(const std::string& announced) const {
  return announced.find(build_id_of(bytes).substr(0, kDigitsAnnounced)) != std::string::npos;
}

std::optional<std::string> Library::name_of_loaded_copy(const Process& jvm) const {
  const std::string prefix = copy_prefix(content_hash);
  for (const FileMapping& mapped : jvm.mapped_files()) {
    const std::string name = base_name(mapped.path);
    if (!name.starts_with(prefix)) continue;
    // The kernel shows the path with its links resolved, so the name itself says which folder was asked for.
    const auto folder = static_cast<size_t>(name[prefix.size()] - '0');
    if (folder >= kFoldersForCopies.size()) continue;
    if (!needs_file_of_loaded_library(jvm) || is_safely_there(jvm, kFoldersForCopies[folder], name))
      return formatted("{}/{}", kFoldersForCopies[folder], name);
  }
  return std::nullopt;
}

std::optional<std::string> Library::name_in_place(const Process& jvm) const {
  const Result<Descriptor> seen = jvm.open_path(path, O_RDONLY);
  if (seen && file_id(seen->get()) == file && may_run_from(seen->get()))
    return spell_for_build(path, content_hash);
  return std::nullopt;
}

Outcome<LoadableLibrary> Library::copy_into(const Process& jvm) const {
  std::string reasons;
  for (size_t i = 0; i < kFoldersForCopies.size(); ++i) {
    const std::string_view folder = kFoldersForCopies[i];
    const auto name_with = [&](const std::string& part) {
      return formatted("{}{}{}.so", copy_prefix(content_hash), i, part);
    };
    // A closed JVM does not show which copies it has. Under the name of one of them, it loads no other.
    std::string name =
        name_with(jvm.is_closed() ? formatted("{:016x}", jvm.pid_in_own_namespace()) : random_name());
    Result<TemporaryFile> copy = write_copy(jvm, folder, name, bytes);
    if (!copy && jvm.is_closed()) copy = write_copy(jvm, folder, name = name_with(random_name()), bytes);
    if (copy) return LoadableLibrary{formatted("{}/{}", folder, name), std::move(*copy)};
    reasons += formatted("\n  {}: {}", folder, copy.error().message);
  }
  return Failure{formatted("Process {} cannot load {}, and none of its folders will take a copy:{}",
                           jvm.pid(), path, reasons),
                 "Put the library where the JVM can run it, and name it with --libpath."};
}

}  // namespace belay::cli
