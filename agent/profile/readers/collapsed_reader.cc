#include <algorithm>
#include <charconv>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/readers/readers.h"

namespace belay::profile {
namespace {

constexpr uint64_t kLargestTotal = INT64_MAX;

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// Where the class ends in pkg/Class.method or pkg.Class.method; nowhere for libc.so.6, a::b or [thread].
size_t java_class_end(std::string_view name) {
  const size_t dot = name.substr(0, name.find('(')).rfind('.');
  if (dot == kNowhere || dot == 0 || dot + 1 == name.size() || name.starts_with('/')) return kNowhere;
  const bool native = name.find_first_of(" `") != kNowhere || name.starts_with('[') ||
                      name.find("::") != kNowhere || name.find(".so.") != kNowhere ||
                      name.find(".so+") != kNowhere || name.ends_with(".so");
  return native ? kNowhere : dot;
}

class CollapsedReader {
 public:
  CollapsedReader(Profile& profile, Metric metric) : profile_(profile), metric_(metric) {}

  // Blank lines are fine. Other lines that are not a stack and a count are skipped, and counted.
  Status read_line(std::string_view line, uint64_t number) {
    line = trimmed(line);
    if (line.empty()) return Ok{};
    const size_t space = line.find_last_of(" \t");
    const std::string_view digits = line.substr(space + 1);
    uint64_t count = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), count);
    if (space == kNowhere || end != digits.end() || line.find('\0') != kNowhere) {
      if (skipped_++ == 0) first_skipped_ = number;
      return Ok{};
    }
    if (error != std::errc() ||
        count > kLargestTotal - std::min(profile_.quality().recorded, kLargestTotal)) {
      return Error{formatted("the counts add up to more than the limit of {}", kLargestTotal)};
    }
    if (static_cast<size_t>(std::ranges::count(line, ';')) >= kMostFramesRead) {
      return Error{"the stack is deeper than the limit of " + counted(kMostFramesRead, "frame")};
    }
    ++stacks_;
    if (!is_ascii(line) && to_utf8(line) != line) ++not_utf8_;
    Sample sample{.event = first_event_of(metric_), .count = count};
    for (std::string_view frames = trimmed(line.substr(0, space)); !frames.empty();) {
      sample.stack = profile_.intern(StackNode{sample.stack, frame_of(take_until(frames, ";"))});
    }
    if (count > 0) profile_.add(sample);
    return Ok{};
  }

  Result<Notes> finish() const {
    if (stacks_ == 0 && skipped_ > 0) return Error{"it is neither a JFR recording nor collapsed stacks"};
    Notes notes;
    if (stacks_ == 0) notes.emplace_back("the file is empty");
    if (skipped_ > 0) {
      notes.push_back(formatted("skipped {} without a stack and a whole count, from line {}",
                                counted(skipped_, "line"), first_skipped_));
    }
    if (not_utf8_ > 0) notes.push_back("replaced bytes that are not UTF-8 on " + counted(not_utf8_, "line"));
    return notes;
  }

 private:
  FrameId frame_of(std::string_view text) {
    const uint32_t index = spellings_.intern(text);
    frames_.resize(spellings_.size());
    if (frames_[index] == 0) frames_[index] = parse_frame(text.empty() ? "[unknown]" : text);
    return frames_[index];
  }

  FrameId parse_frame(std::string_view text) {
    const auto suffix = std::ranges::find_if(kFrameSuffixes, [&](std::string_view candidate) {
      return !candidate.empty() && text.size() > candidate.size() && text.ends_with(candidate);
    });
    const bool annotated = suffix != kFrameSuffixes.end();
    if (annotated) text.remove_suffix(suffix->size());
    const size_t class_end = annotated && *suffix == "_[k]" ? kNowhere : java_class_end(text);
    FrameType type = text.find("::") != kNowhere ? FrameType::kCpp : FrameType::kNative;
    if (class_end != kNowhere) type = FrameType::kAnyJava;
    if (annotated) type = static_cast<FrameType>(suffix - kFrameSuffixes.begin());
    const Function function{.owner = class_end == kNowhere ? 0 : profile_.intern(text.substr(0, class_end)),
                            .name = profile_.intern(text.substr(class_end + 1)),
                            .origin = Origin::kText};
    return profile_.intern(Frame{.function = profile_.intern(function), .type = type});
  }

  Profile& profile_;
  Metric metric_;
  StringTable spellings_;
  std::vector<FrameId> frames_;  // By spelling.
  uint64_t stacks_ = 0;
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
