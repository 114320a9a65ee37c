#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "agent/cli/base/folder_entry.h"
#include "agent/cli/terminal/console.h"
#include "agent/schema/formats.h"

namespace belay::cli {

// Where a profile goes. Opening it shows that it can be written, and changes nothing that is there.
// Sharing or writing it destroys no recording: see profile::claim_file. The path may change then.
class Destination {
 public:
  // An empty path, or "-", is standard output.
  static Outcome<Destination> open(const std::string& path);

  const std::string& path() const { return path_; }
  bool is_regular_file() const { return static_cast<bool>(place_.folder); }
  std::optional<FileId> existing_file() const;

  // Refuses a binary format on a terminal.
  Outcome<> accept(Format format) const;

  // The file itself, for the JVM to write as it goes. If it is new, `created` removes it again.
  Outcome<Descriptor> share(TemporaryFile& created, Console& console);

  // A regular file is replaced whole or not at all, unless its folder forbids that.
  Outcome<> write(std::string_view bytes, Console& console);
  // The same, for what is too large to hold. It writes it all, or sets errno. It may be asked twice.
  using Fill = std::function<bool(int descriptor)>;
  Outcome<> write_with(const Fill& fill, Console& console);

 private:
  Outcome<> open_in_folder();
  Outcome<> replace(const Fill& fill) const;
  Outcome<> overwrite(const Fill& fill) const;
  Failure cannot(std::string_view verb, const std::string& why = last_error()) const;

  std::string path_;
  FolderEntry place_;  // Of a regular file, new or old.
  Descriptor stream_;  // Of anything else, but for standard output.
};

}  // namespace belay::cli
