#include "agent/control/output/output_file.h"

#include <fcntl.h>

#include <deque>

#include "agent/control/shared_state.h"
#include "agent/control/survival.h"
#include "agent/control/threads.h"
#include "agent/plumbing/condition.h"
#include "agent/plumbing/deadline.h"
#include "agent/plumbing/formatted.h"

namespace belay::control {
namespace {

constexpr std::chrono::seconds kLongestStall{3};
constexpr std::chrono::seconds kLongestWait{10};

constinit std::atomic<uint64_t> failures_begun{0};

}  // namespace

struct OutputFile::Step {
  std::function<Status(OpenFile&)> run;
  size_t bytes = 0;
  bool saves = false;   // Its success ends a run of failures.
  bool always = false;  // Even after a failure.
};

struct OutputFile::Shared {
  Shared(std::string name, Mode mode)
      : file(name, mode, [this] { note_progress(); }), facts{.name = std::move(name)} {}

  void serve();
  std::optional<Step> next_step();
  void finish_step(const Status& done, bool saved);
  void note_progress();
  bool has_failed() {
    const Lock lock(mutex);
    return failure.has_value();
  }
  void fail(Error error);  // With the mutex held.

  OpenFile file;  // For the file's thread.

  std::mutex mutex;
  Condition changed;
  std::deque<Step> steps;  // The first may be running.
  size_t queued_bytes = 0;
  uint64_t progress = 0;
  bool serving = false;
  bool handle_gone = false;
  std::optional<Error> failure;
  bool troubled = false;  // It has failed, and nothing has been saved since.
  std::vector<std::string> news;
  OpenFile::Facts facts;
};

void OutputFile::Shared::serve() {
  while (std::optional<Step> step = next_step()) {
    const bool saves = step->run && step->saves;
    const Status done = step->run ? step->run(file) : Status(Ok{});
    step.reset();
    file.update_mark();
    finish_step(done, saves && done);
  }
}

// A cancelled step comes with nothing to run.
std::optional<OutputFile::Step> OutputFile::Shared::next_step() {
  Lock lock(mutex);
  changed.wait(lock, [&] { return !steps.empty() || handle_gone; });
  if (steps.empty()) return std::nullopt;
  return failure && !steps.front().always ? Step{} : std::move(steps.front());
}

void OutputFile::Shared::finish_step(const Status& done, bool saved) {
  const Lock lock(mutex);
  facts = file.facts();
  failures_begun += file.take_losses();
  for (std::string& note : file.take_notes()) news.push_back(std::move(note));
  if (!done) fail(done.error());
  if (saved && !failure && std::exchange(troubled, false))
    news.push_back(facts.name + " was brought up to date from memory");
  queued_bytes -= steps.front().bytes;
  steps.pop_front();
  ++progress;
  changed.notify_all();
}

void OutputFile::Shared::note_progress() {
  const Lock lock(mutex);
  ++progress;
  changed.notify_all();
}

void OutputFile::Shared::fail(Error error) {
  if (!std::exchange(troubled, true)) {
    ++failures_begun;
    news.push_back(error.message);
  }
  if (!failure) failure = std::move(error);
}

OutputFile::OutputFile(std::string name, Mode mode)
    : shared_(std::make_shared<Shared>(std::move(name), mode)) {}

OutputFile::~OutputFile() {
  const Lock lock(shared_->mutex);
  shared_->handle_gone = true;
  shared_->changed.notify_all();
}

std::shared_ptr<OutputFile> OutputFile::open(std::string name, Mode mode,
                                             std::function<std::string()> find_path,
                                             std::optional<FileId> unless) {
  auto output = std::make_shared<OutputFile>(std::move(name), mode);
  output->post({[find_path = std::move(find_path), unless](OpenFile& file) {
    return file.open(find_path ? find_path() : file.facts().name, unless);
  }});
  return output;
}

std::shared_ptr<OutputFile> OutputFile::adopt(Descriptor descriptor, std::string name) {
  auto output = std::make_shared<OutputFile>(std::move(name), Mode::kReplace);
  output->post({[held = std::make_shared<Descriptor>(std::move(descriptor))](OpenFile& file) {
    return file.adopt(std::move(*held));
  }});
  return output;
}

std::shared_ptr<OutputFile> OutputFile::standard(int descriptor) {
  return adopt(Descriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)),
               descriptor == STDOUT_FILENO ? "stdout" : "stderr");
}

uint64_t OutputFile::failures() { return failures_begun.load(); }

void OutputFile::post(Step step) {
  Shared& shared = *shared_;
  const Lock lock(shared.mutex);
  const auto fail = [&](const std::string& why) {
    shared.fail({formatted("Cannot write {}: {}", shared.facts.name, why)});
  };
  if (!shared.failure && !shared.serving) {
    const Status spawned = spawn("Belay writer", [keep = shared_] { keep->serve(); });
    shared.serving = static_cast<bool>(spawned);
    if (!spawned) fail(spawned.error().message);
  }
  if (step.bytes != 0 && shared.queued_bytes > memory_budget().limit() / 8)
    fail("the disk or its reader does not keep up");
  if (!shared.serving || (shared.failure && !step.always)) return;
  shared.queued_bytes += step.bytes;
  shared.steps.push_back(std::move(step));
  shared.changed.notify_all();
}

void OutputFile::replace(std::shared_ptr<const Spool> contents) {
  post({.run = [contents = std::move(contents)](OpenFile& file) { return file.replace(*contents); },
        .saves = true});
}

void OutputFile::append(std::string text) {
  const size_t bytes = text.size();
  post({[text = std::move(text)](OpenFile& file) { return file.append(text); }, bytes});
}

void OutputFile::patch(std::vector<profile::FileWrite> writes, uint64_t samples) {
  size_t bytes = 0;
  for (const profile::FileWrite& write : writes) bytes += write.bytes.size();
  post({.run = [writes = std::move(writes), samples](OpenFile& file) mutable -> Status {
          file.queue(std::move(writes), samples);
          return Ok{};
        },
        .bytes = bytes,
        .always = true});
  post({.run = &OpenFile::patch, .saves = true});
}

void OutputFile::secure() { post({&OpenFile::secure}); }
void OutputFile::check_room() { post({&OpenFile::check_room}); }
void OutputFile::clear() { post({&OpenFile::clear}); }

void OutputFile::then(Action action) {
  post({[action = std::move(action)](OpenFile& file) -> Status {
    action(file.facts().name);
    return Ok{};
  }});
}

void OutputFile::join_loop() {
  post({.run = [](OpenFile& file) -> Status {
          file.join_loop();
          return Ok{};
        },
        .always = true});
}

void OutputFile::release() {
  post({.run = [shared = shared_.get()](OpenFile& file) -> Status {
          file.release(shared->has_failed());
          return Ok{};
        },
        .always = true});
}

bool OutputFile::retry() {
  Shared& shared = *shared_;
  const Lock lock(shared.mutex);
  if (!shared.steps.empty() || !shared.facts.can_try_again) return false;
  shared.failure.reset();
  return true;
}

Status OutputFile::wait() const {
  Shared& shared = *shared_;
  Lock lock(shared.mutex);
  const auto deadline = after(kLongestWait);
  while (!shared.steps.empty()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return Error{shared.facts.name + " is incomplete: its disk or its reader is too slow to wait for"};
    }
    const uint64_t before = shared.progress;
    if (!shared.changed.wait_for(lock, kLongestStall, [&] { return shared.progress != before; })) {
      return Error{formatted("Cannot write {}: its disk or its reader has stalled", shared.facts.name)};
    }
  }
  return shared.failure ? Status(*shared.failure) : Status(Ok{});
}

void OutputFile::wait_briefly() const {
  Lock lock(shared_->mutex);
  shared_->changed.wait_for(lock, std::chrono::milliseconds(100), [&] { return shared_->steps.empty(); });
}

bool OutputFile::settled() const {
  const Lock lock(shared_->mutex);
  return shared_->steps.empty();
}

std::optional<Error> OutputFile::failure() const {
  const Lock lock(shared_->mutex);
  return shared_->failure;
}

std::vector<std::string> OutputFile::take_news() {
  const Lock lock(shared_->mutex);
  return std::exchange(shared_->news, {});
}

OpenFile::Facts OutputFile::facts() const {
  const Lock lock(shared_->mutex);
  return shared_->facts;
}

}  // namespace belay::control
