#include "agent/control/output/file_series.h"

#include <unistd.h>

#include <vector>

#include "agent/control/survival.h"

namespace belay::control {

// Only a variable that has been unset since the start can fail.
std::string FileSeries::path_of(uint64_t sequence, time_t time) const {
  const auto path = options::expand_file_pattern(pattern_, getpid(), sequence, time);
  return path ? *path : pattern_;
}

// A loop's names come round again only with %n{MAX}. Otherwise a file that is there is another run's.
OutputFile::Mode FileSeries::mode() const {
  return loops_ && pattern_.find("%n{") == std::string::npos ? OutputFile::Mode::kNew
                                                             : OutputFile::Mode::kReplace;
}

// With or without limits: a later run may have some.
std::shared_ptr<OutputFile> FileSeries::marked(std::shared_ptr<OutputFile> file) const {
  if (loops_) file->join_loop();
  return file;
}

std::shared_ptr<OutputFile> FileSeries::open_first(std::optional<FileId> unless) {
  const time_t now = time(nullptr);
  const auto find_path = [self = shared_from_this(), now] {
    self->sequence_ = options::next_sequence(self->pattern_, getpid());
    return self->path_of(self->sequence_, now);
  };
  return marked(OutputFile::open(path_of(0, now), mode(), find_path, unless));
}

std::shared_ptr<OutputFile> FileSeries::open_next() {
  return marked(OutputFile::open(path_of(++sequence_, time(nullptr)), mode()));
}

OutputFile::Action FileSeries::on_complete() {
  return [self = shared_from_this(), sequence = sequence_.load()](const std::string& name) {
    self->keep(sequence, name);
    if (self->loops_ && self->sweeper_ != nullptr) self->sweeper_->on_saved(name);
  };
}

void FileSeries::keep(uint64_t sequence, const std::string& name) {
  Kept newest{name};
  if (keep_ == 0 || !loops_ || stat(name.c_str(), &newest.status) != 0) return;
  std::vector<Kept> surplus;
  {
    const Lock lock(mutex_);
    std::erase_if(kept_, [&](const auto& entry) { return entry.second.name == name; });
    kept_[sequence] = std::move(newest);
    while (kept_.size() > keep_) surplus.push_back(std::move(kept_.extract(kept_.begin()).mapped()));
  }
  for (const Kept& old : surplus) {
    if (is_unchanged(old.name, old.status)) unlink(old.name.c_str());
  }
}

}  // namespace belay::control
