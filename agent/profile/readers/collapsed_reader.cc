#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <deque>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/profile/readers/input.h"
#include "agent/profile/readers/readers.h"
#include "agent/profile/readers/spelled_names.h"

namespace belay::profile {
namespace {

constexpr uint64_t kLargestTotal = INT64_MAX;

// 12, 0.5 or 1e3. A long double holds every integer up to the limit exactly.
std::optional<long double> count_in(std::string_view word) {
  if (const std::optional<uint64_t> whole = to_integer(word)) return *whole;
  // Not from_chars, whose floating half would bring a static constructor into the library with this unit.
  const std::string text(word);
  char* end = nullptr;
  const double count = std::strtod(text.c_str(), &end);
  const bool is_decimal = !text.empty() && text.find_first_not_of("0123456789.eE+-") == std::string::npos;
  const bool valid = is_decimal && text.front() != '+' && *end == 0 && count >= 0 && std::isfinite(count);
  return valid ? std::optional<long double>(count) : std::nullopt;
}

// Takes the number off the end of "text 12".
std::optional<long double> take_count(std::string_view& text) {
  const size_t space = text.find_last_of(" \t");
  const std::optional<long double> count =
      space == kNowhere ? std::nullopt : count_in(text.substr(space + 1));
  if (count) text = text.substr(0, text.find_last_not_of(" \t", space) + 1);
  return count;
}

class CollapsedReader {
 public:
  CollapsedReader(Profile& profile, Metric metric) : profile_(profile), metric_(metric) {}

  // Blank lines are fine. Other lines that are not a stack and a count are skipped, and counted.
  Status read_line(std::string_view line, uint64_t number) {
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    line = trimmed(line);
    if (line.empty()) return Ok{};
    const std::optional<long double> count = take_count(line);
    if (!count || line.find('\0') != kNowhere) {
      if (skipped_++ == 0) first_skipped_ = number;
      return Ok{};
    }
    if (total_ += *count; total_ > room()) return too_many();
    if (static_cast<size_t>(std::ranges::count(line, ';')) >= kMostFramesRead) {
      return Error{"the stack is deeper than the limit of " + counted(kMostFramesRead, "frame")};
    }
    if (!is_ascii(line) && to_utf8(line) != line) ++not_utf8_;
    StackId caller = 0;
    std::string_view leaf = take_until(line, ";");
    for (; !line.empty(); leaf = take_until(line, ";"))
      caller = profile_.intern(StackNode{caller, frame_of(spellings_.intern(leaf))});
    lines_.push_back({*count, caller, spellings_.intern(leaf)});
    two_columns_ = two_columns_ && take_count(leaf);
    return Ok{};
  }

  Result<Notes> finish() {
    if (lines_.empty() && skipped_ == 0) return Error{std::string(kEmptyInput)};
    if (lines_.empty()) return Error{"it is not JFR, pprof, OTLP, a report of Belay's or collapsed stacks"};
    const long double scale = least_scale();
    if (total_ * scale > room()) return too_many();
    for (const Line& line : lines_) {
      std::string_view leaf = spellings_[line.leaf];
      const uint32_t spelling = two_columns_ && take_count(leaf) ? spellings_.intern(leaf) : line.leaf;
      const Sample sample{.event = first_event_of(metric_),
                          .stack = profile_.intern(StackNode{line.caller, frame_of(spelling)}),
                          .count = static_cast<uint64_t>(std::round(line.count * scale))};
      if (sample.count > 0) profile_.add(sample);
    }
    Notes notes;
    if (skipped_ > 0) {
      notes.push_back(formatted("skipped {} without a stack and a count, from line {}",
                                counted(skipped_, "line"), first_skipped_));
    }
    if (two_columns_) notes.emplace_back("every line has two counts, as in a comparison; read the second");
    if (scale > 1) {
      notes.push_back(formatted("the counts have fractions, so they were multiplied by {}",
                                static_cast<uint64_t>(scale)));
    } else if (rounding_error(1) > 0) {
      notes.emplace_back("the counts have fractions, which were rounded");
    }
    if (not_utf8_ > 0) notes.push_back("replaced bytes that are not UTF-8 on " + counted(not_utf8_, "line"));
    return notes;
  }

 private:
  // Only the whole file tells what its numbers mean.
  struct Line {
    long double count;
    StackId caller;
    uint32_t leaf;  // A spelling, which may end with another count.
  };

  long double room() const { return kLargestTotal - std::min(profile_.quality().recorded, kLargestTotal); }
  static Error too_many() {
    return {formatted("the counts add up to more than the limit of {}", kLargestTotal)};
  }

  long double rounding_error(long double scale) const {
    long double error = 0;
    for (const Line& line : lines_) error += std::abs((line.count * scale) - std::round(line.count * scale));
    return error;
  }

  // The least power of ten after which rounding moves no more than a thousandth of the total.
  long double least_scale() const {
    long double scale = 1;
    while (scale < 1e18L && rounding_error(scale) * 1000 > total_ * scale) scale *= 10;
    return scale;
  }

  FrameId frame_of(uint32_t spelling) {
    frames_.resize(spellings_.size());
    if (frames_[spelling] == 0)
      frames_[spelling] = profile_.intern(foreign_frame(profile_, spellings_[spelling]));
    return frames_[spelling];
  }

  Profile& profile_;
  Metric metric_;
  StringTable spellings_;
  std::vector<FrameId> frames_;  // By spelling.
  std::deque<Line> lines_;
  long double total_ = 0;
  bool two_columns_ = metric_ != Metric::kSpan;  // A span's name may well end with a number.
  uint64_t skipped_ = 0;
  uint64_t first_skipped_ = 0;
  uint64_t not_utf8_ = 0;
};

}  // namespace

Result<Notes> read_collapsed(Profile& profile, StreamReader& input, Metric metric) {
  CollapsedReader reader(profile, metric);
  profile.info().merge({.events = {{.metric = metric}}});
  uint64_t number = 0;
  while (std::optional<std::string_view> line = input.next_line(kLongestLineRead)) {
    ++number;
    Status status = Ok{};
    if (line->size() > kLongestLineRead)
      status = Error{"it is longer than the limit of " + readable_size(kLongestLineRead)};
    // A carriage return ends a line too, alone or before the newline.
    while (status && !line->empty()) status = reader.read_line(take_until(*line, "\r"), number);
    if (!status) return Error{formatted("line {}: {}", number, status.error().message)};
  }
  return reader.finish();
}

}  // namespace belay::profile
