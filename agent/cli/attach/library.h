#pragma once

// Finding a name under which a JVM can load this build of the library.
//
// glibc matches a loaded library by name first, even after its file was replaced or deleted. So each name
// used here stands for one build: loading it again costs nothing, and an upgrade never gets the old code.

#include <cstdint>
#include <optional>
#include <string>

#include "agent/cli/base/failure.h"
#include "agent/cli/base/folder_entry.h"
#include "agent/cli/target/process.h"

namespace belay::cli {

struct LoadableLibrary {
  std::string name;    // For the JVM.
  TemporaryFile copy;  // If one was made: it can go once the JVM has loaded it.
};

// The path of the library that was installed with this command.
Outcome<std::string> installed_path();

// On musl a copy has to stay, or each command would have the JVM load another.
bool needs_file_of_loaded_library(const Process& jvm);

struct Library {
  // The one that was installed with this command, or else `path_in_jvm`.
  static Outcome<Library> find(const Process& jvm, const std::string& path_in_jvm);

  // Whether a Hello came from this build.
  bool is_build(const std::string& announced) const;

  // A copy of this build that the JVM has loaded before.
  std::optional<std::string> name_of_loaded_copy(const Process& jvm) const;
  // The file itself, if the JVM can see it and run it.
  std::optional<std::string> name_in_place(const Process& jvm) const;
  // Into the first folder of the JVM's that is safe, writable and not noexec.
  Outcome<LoadableLibrary> copy_into(const Process& jvm) const;

  std::string path;
  std::string bytes;
  std::optional<FileId> file;
  uint64_t content_hash = std::hash<std::string>()(bytes);
};

// The GNU build id of an ELF file, in hexadecimal, or empty.
std::string build_id_of(std::string_view elf);

// Refuses a library, given by its first bytes, that is for another processor than the ELF file `user`.
Outcome<> check_processor(const std::string& library_path, std::string_view library, const Descriptor& user,
                          std::string_view user_name);

// The same path, with "./" and "/" inserted to spell out part of `build`.
std::string spell_for_build(const std::string& path, uint64_t build);

}  // namespace belay::cli
