#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/control/output/open_file.h"

namespace belay::control {

// A file with a thread of its own, so that an unread pipe or a stalled disk holds up nothing else. All calls
// but the waits return at once. Steps run in order, even after the last handle is gone; a failure cancels
// those after it. OpenFile says what each does.
class OutputFile {
 public:
  using Mode = OpenFile::Mode;
  using Action = std::function<void(const std::string& name)>;

  // An existing file keeps its contents until the first write. `find_path` runs on the file's thread, and
  // `name` stands for its result until then.
  static std::shared_ptr<OutputFile> open(std::string name, Mode mode,
                                          std::function<std::string()> find_path = nullptr,
                                          std::optional<FileId> unless = std::nullopt);
  static std::shared_ptr<OutputFile> adopt(Descriptor descriptor, std::string name);
  // The process's stdout or stderr.
  static std::shared_ptr<OutputFile> standard(int descriptor);
  // How often a file has begun to fail, or was found gone.
  static uint64_t failures();

  OutputFile(std::string name, Mode mode);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // A pipe, a terminal and the process's own output can only be appended to.
  void replace(std::shared_ptr<const Spool> contents);
  void append(std::string text);
  // Writes that fail or are cancelled go before those of the next call.
  void patch(std::vector<profile::FileWrite> writes, uint64_t samples);
  void join_loop();  // No failure cancels it.
  void secure();
  void check_room();
  void clear();
  void then(Action action);
  void release();  // No failure cancels it.
  // Forgets a failure, so that steps run again. False while steps are left, or if it cannot be tried again.
  bool retry();

  // Until all steps are done, for ten seconds at most, or three without progress.
  Status wait() const;
  // For the worker, which can spare only a tenth of a second.
  void wait_briefly() const;
  bool settled() const;  // No step is left.
  std::optional<Error> failure() const;
  // What the user should hear: another name, the start of a run of failures, and its end.
  std::vector<std::string> take_news();

  // Known once the file is open.
  OpenFile::Facts facts() const;
  std::string name() const { return facts().name; }

 private:
  struct Shared;
  struct Step;

  void post(Step step);

  std::shared_ptr<Shared> shared_;
};

}  // namespace belay::control
