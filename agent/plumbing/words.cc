#include "agent/plumbing/words.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "agent/plumbing/formatted.h"

namespace belay {
namespace {

constexpr size_t kLongestSuggestedWord = 32;

// Edits between two words, where swapping neighbours counts as one.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> before_last(b.size() + 1);
  std::vector<size_t> last(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    before_last.swap(last);
    last.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before_last[j - 2] + 1);
      }
    }
  }
  return row[b.size()];
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::vector<std::string_view> pieces(std::string_view text, char separator) {
  std::vector<std::string_view> result;
  while (!text.empty()) {
    const size_t length = std::min(text.find(separator), text.size());
    if (length > 0) result.emplace_back(text.data(), length);
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return result;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  text.remove_suffix(text.size() - (text.find_last_not_of(kBlanks) + 1));
  return text;
}

std::string suggestion(std::string_view typed, const std::vector<std::string_view>& known) {
  if (typed.size() > kLongestSuggestedWord) return "";
  const std::string word = lowercase(typed);
  std::string_view best;
  size_t best_distance = word.size() <= 4 ? 2 : 3;
  for (const std::string_view candidate : known) {
    const size_t least_edits =
        std::max(word.size(), candidate.size()) - std::min(word.size(), candidate.size());
    const size_t edits =
        least_edits < best_distance ? edit_distance(word, lowercase(candidate)) : least_edits;
    // "allocations" and "wall-clock" are far by edits, but plainly meant.
    const size_t distance =
        candidate.size() >= 3 && word.starts_with(candidate) ? std::min<size_t>(edits, 2) : edits;
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best.empty() ? "" : formatted(" Did you mean '{}'?", best);
}

std::string alternatives(const std::vector<std::string_view>& words) {
  if (words.size() < 2) return joined(words, "");
  return formatted("{} or {}", joined(std::span(words).first(words.size() - 1), ", "), words.back());
}

}  // namespace belay
