#include "agent/profile/views/sample_filter.h"

#include <fnmatch.h>

#include <algorithm>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"

namespace belay::profile {
namespace {

constexpr size_t kMostNamesListed = 30;

// Only * is special, since names hold brackets and question marks.
bool fits_pattern(std::string_view pattern, std::string_view name) {
  std::string escaped;
  for (const char c : pattern) escaped.append(c == '[' || c == '?' || c == '\\' ? "\\" : "").push_back(c);
  return fnmatch(escaped.c_str(), std::string(name).c_str(), 0) == 0;
}

// The threads of a pool are listed once, as a pattern: pool-1-thread-*.
std::string family_of(std::string_view name) {
  const size_t stem = name.find_last_not_of("0123456789") + 1;
  return stem == name.size() ? std::string(name) : formatted("{}*", name.substr(0, stem));
}

}  // namespace

void SampleFilter::Seen::add(std::string name) {
  names.insert(std::move(name));
  if (names.size() > kMostNamesListed + 1) names.erase(std::prev(names.end()));
}

std::string SampleFilter::Seen::listing(std::string_view plural) const {
  if (names.empty()) return formatted("There are no {} with samples", plural);
  std::vector<std::string_view> shown(names.begin(), names.end());
  if (shown.size() > kMostNamesListed) shown.back() = "and more";
  return printable(formatted("The {} with samples are: {}", plural, joined(shown, ", ")));
}

void SampleFilter::begin(const Profile& profile) {
  profile_ = &profile;
  threads_.admitted = {};
  labels_.admitted = {};
}

bool SampleFilter::admits(const Sample& sample) {
  if (!selection_.has_filters()) return true;
  std::optional<bool>& by_thread = threads_.admitted[sample.thread];
  if (!by_thread) by_thread = admits_thread(profile_->threads()[sample.thread]);
  if (!*by_thread) return false;
  std::optional<bool>& by_labels = labels_.admitted[sample.labels];
  if (!by_labels) by_labels = admits_labels(profile_->strings()[sample.labels]);
  admitted_any_ |= *by_labels;
  return *by_labels;
}

bool SampleFilter::admits_thread(const Thread& thread) {
  const std::string_view name = profile_->strings()[thread.name];
  if (!name.empty()) threads_.add(family_of(name));
  bool admitted = selection_.threads.empty();
  for (size_t i = 0; i < selection_.threads.size(); ++i) {
    const std::string& pattern = selection_.threads[i];
    if (!fits_pattern(pattern, name) && to_integer(pattern) != thread.os_id) continue;
    threads_.matched.insert(i);
    admitted = true;
  }
  return admitted;
}

bool SampleFilter::admits_labels(std::string_view text) {
  std::set<std::string_view> satisfied;
  for (const auto& [key, value] : parse_labels(text)) {
    labels_.add(formatted("{}={}", key, value));
    for (size_t i = 0; i < selection_.labels.size(); ++i) {
      if (selection_.labels[i].first != key || !fits_pattern(selection_.labels[i].second, value)) continue;
      labels_.matched.insert(i);
      satisfied.insert(key);
    }
  }
  return std::ranges::all_of(selection_.labels,
                             [&](const auto& label) { return satisfied.contains(label.first); });
}

std::vector<std::string> SampleFilter::terms() const {
  std::vector<std::string> texts;
  for (const std::string& pattern : selection_.threads)
    texts.push_back(printable(formatted("thread '{}'", pattern)));
  for (const auto& [key, value] : selection_.labels)
    texts.push_back(printable(formatted("label '{}={}'", key, value)));
  return texts;
}

Result<Notes> SampleFilter::verdict() const {
  const std::vector<std::string> texts = terms();
  const size_t thread_terms = selection_.threads.size();
  if (selection_.has_filters() && !admitted_any_) {
    const bool by_thread = thread_terms > 0 && threads_.matched.empty();
    return Error{formatted("No sample{} matches {}. {}", selection_.has_period() ? " of that period" : "",
                           joined(texts, ", "),
                           by_thread ? threads_.listing("threads") : labels_.listing("labels"))};
  }
  Notes notes;
  for (size_t i = 0; i < texts.size(); ++i) {
    if (!(i < thread_terms ? threads_.matched.contains(i) : labels_.matched.contains(i - thread_terms)))
      notes.push_back(formatted("No sample matches {}.", texts[i]));
  }
  return notes;
}

}  // namespace belay::profile
