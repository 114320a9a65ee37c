#include "agent/profile/recordings.h"

#include <algorithm>

#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/readers/input.h"

namespace belay::profile {
namespace {

// How far the files of a loop overlap, and how far their samples stray beyond them.
constexpr uint64_t kSeam = calendar::kNanosInSecond;

Period with_seams(const Period& period) {
  return {period.from - std::min(period.from, kSeam), period.to + std::min(kSeam, UINT64_MAX - period.to)};
}

}  // namespace

Status Recordings::add(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return system_error("Could not open", path);
  if (S_ISDIR(status.st_mode)) return add_folder(path);
  const bool regular = S_ISREG(status.st_mode);
  const std::optional<RecordingFile> file = regular ? read_headers(path) : std::nullopt;
  const bool hold = !regular || (inputs_.empty() && !(file && file->period_is_sure));
  return add_input({file.value_or(RecordingFile{.path = path})}, hold);
}

Status Recordings::add_folder(const std::string& path) {
  const Result<FolderListing> folder = list_folder(path);
  if (!folder) return folder.error();
  const std::string& output = settings_.output;
  if (folder->collapsed && settings_.needs_times)
    return Error{
        formatted("{} holds collapsed stacks, which have no times, so no period can be selected", path)};
  if (folder->collapsed && is_named_as_collapsed(output) &&
      file_id(output.substr(0, output.rfind('/') + 1) + ".") == file_id(path))
    return Error{
        formatted("{} could not be told from the other files in {}; write it elsewhere", output, path)};
  if (!folder->passed_over.empty())
    remarks_.push_back(printable(formatted("{}: passed over {}", path, folder->passed_over)));
  for (const std::string& why : folder->unreadable) warn(left_out_.emplace_back(printable(why)));

  const std::optional<FileId> output_id = file_id(output);
  for (const RecordingFile& file : folder->files) {
    if (output_id && file_id(file.path) == output_id) {
      if (file.kind != RecordingFile::Kind::kConverted)
        return Error{file.path + " is both an input and the output; write to another file"};
    } else if (const Status added = add_input({file, true}, false); !added) {
      return added;
    }
  }
  return Ok{};
}

Status Recordings::add_input(Input input, bool hold) {
  if (hold || (settings_.needs_times && !input.period_is_sure)) {
    Result<Profile> profile = load(input);
    if (!profile) return give_up(input, profile.error());
    if (settings_.needs_times && input.period.from == 0)
      return give_up(
          input, {input.path + " does not say when its samples were taken, so no period can be selected"});
    if (hold) input.held = std::move(*profile);
  }
  inputs_.push_back(std::move(input));
  return Ok{};
}

Result<Profile> Recordings::load(Input& input) {
  if (input.held) return *input.held;
  Profile profile;
  const Result<Notes> notes = read_into(profile, input.path, settings_.collapsed_metric);
  if (!notes) return notes.error();
  for (const std::string& note : *notes) warn(note);
  if (!input.period_is_sure) input.period = extent_of(profile).value_or(Period{0, 0});
  const Info& info = profile.info();
  if (info.pid != 0 && profile.quality().recorded > 0)
    input.process = formatted("{} {} {}", info.pid, info.jvm, info.service);
  return profile;
}

Status Recordings::give_up(Input& input, const Error& error) {
  // A loop of collapsed stacks writes an empty file for an idle period.
  if (!input.in_folder && !error.message.ends_with(kEmptyInput)) return error;
  input.unreadable = true;
  warn(left_out_.emplace_back(printable(error.message)));
  return Ok{};
}

void Recordings::warn(const std::string& text) {
  if (warned_.insert(text).second) warnings_.push_back(text);
}

Coverage Recordings::coverage() const {
  std::vector<Period> periods;
  for (const Input& input : inputs_) {
    if (input.period.from != 0) periods.push_back(input.period);
  }
  return Coverage(std::move(periods));
}

// JVMs in containers often share a pid, so an original is doubted only if it starts in the same nanosecond.
bool Recordings::repeats(const Input& later, const Input& earlier) {
  const Period& own = later.period;
  const Period& other = earlier.period;
  if (!later.in_folder || !own.overlaps(other) || !later.process || later.process != earlier.process)
    return false;
  if (later.kind == RecordingFile::Kind::kOriginal) return later.start_wall_ns == earlier.start_wall_ns;
  const uint64_t shared = std::min(own.to, other.to) - std::max(own.from, other.from);
  const bool same_host = later.clock_origin_ns - earlier.clock_origin_ns + kSeam < 2 * kSeam;
  return shared > std::min(kSeam, std::min(own.length(), other.length()) / 2) &&
         (same_host || later.kind == RecordingFile::Kind::kConverted);
}

bool Recordings::is_needed(const Input& input, const Selection& selection, const Period& period) {
  return !input.unreadable && (!selection.has_period() || with_seams(input.period).overlaps(period));
}

// A file that cannot be read fails again when its samples are wanted.
void Recordings::survey(SlowSelector& slow, const Selection& selection, const Period& period) {
  for (Input& input : inputs_) {
    if (!is_needed(input, selection, period)) continue;
    Result<Profile> recording = load(input);
    if (recording) slow.survey(*recording);
    if (recording && inputs_.size() == 1) input.held.emplace(*std::move(recording));
  }
}

Result<Profile> Recordings::read(const Selection& selection, const Period& period) {
  Selector selector(selection, period);
  if (SlowSelector* slow = selector.slow()) survey(*slow, selection, period);
  const Period reach = selector.slow() != nullptr ? selector.slow()->reach() : period;
  Profile merged;
  Notes repeated;
  std::vector<const Input*> taken;
  for (Input& input : inputs_) {
    if (!is_needed(input, selection, reach)) continue;
    Result<Profile> part = load(input);
    const auto original =
        std::ranges::find_if(taken, [&](const Input* earlier) { return repeats(input, *earlier); });
    if (original != taken.end()) {
      warn(repeated.emplace_back(printable(formatted(
          "Left out {}, which covers the same process and time as {}", input.path, (*original)->path))));
      continue;
    }
    if (part && !selection.empty()) {
      part = selector.cut(*part);
      if (!part) part = Error{formatted("{}: {}", input.path, part.error().message)};
    }
    if (!part) {
      if (const Status skipped = give_up(input, part.error()); !skipped) return skipped.error();
      continue;
    }
    if (!taken.empty() && __uint128_t{merged.quality().recorded} + part->quality().recorded > INT64_MAX)
      return Error{
          formatted("With {}, the counts add up to more than the limit of {}", input.path, INT64_MAX)};
    taken.push_back(&input);
    if (inputs_.size() == 1) {
      merged = std::move(*part);
    } else {
      merged.merge(*part);
    }
  }
  if (taken.empty())
    return Error{left_out_.empty() ? "There is nothing to read but the output" : left_out_.back()};
  for (const Notes* notes : {&left_out_, &repeated}) {
    for (const std::string& note : *notes) merged.quality().note(note);
  }
  if (inputs_.size() > 1 && taken.size() < inputs_.size())
    remarks_.push_back(
        formatted("Took samples from {} of {}", taken.size(), counted(inputs_.size(), "file")));
  if (selection.empty()) return merged;
  if (const Status finished = selector.finish(merged, coverage()); !finished) return finished.error();
  return merged;
}

}  // namespace belay::profile
