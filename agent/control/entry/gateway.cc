#include "agent/control/entry/gateway.h"

#include <algorithm>

#include "agent/control/entry/backend.h"
#include "agent/control/survival.h"
#include "agent/options/options.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/words.h"
#include "agent/resident/election.h"

namespace belay::control {

Status with_backend(JavaVM* vm, bool starts, const std::function<void(const resident::BackendTable&)>& use) {
  const resident::Membership membership = resident::join();
  if (!membership.compatible()) {
    return Error{formatted(
        "Belay {} is incompatible with Belay {}, which this JVM has loaded. Use that one, or restart the JVM",
        membership.build, membership.resident->header.build)};
  }
  const resident::BackendTable* backend = membership.resident->enter(vm, &own_backend(membership), starts);
  if (backend == nullptr) return Error{kNoJvmText};
  const bool survived = survive("a command's caller", [&] { use(*backend); });
  membership.resident->leave();
  return survived ? Status(Ok{}) : Error{kAbandonedText};
}

Answer execute(JavaVM* vm, const std::string& options) {
  struct Collected {
    Answer answer{};
    bool whole = true;
  } collected;
  // Another copy's backend may be the caller, so a fault must not unwind beyond this.
  const auto collect = [](void* context, const char* bytes, size_t size) {
    auto& [answer, whole] = *static_cast<Collected*>(context);
    std::string& so_far = answer.bytes;
    whole = whole && survive("a command's caller", [&] { so_far.append(bytes, size); });
  };
  const resident::ReplySink sink{&collected, collect};
  const Status reached = with_backend(vm, begins_afresh(options), [&](const resident::BackendTable& backend) {
    collected.answer.verdict = backend.execute(options.c_str(), &sink);
  });
  if (reached && collected.whole) return std::move(collected.answer);
  return {resident::Verdict::kFailed, reached ? kAbandonedText : reached.error().message};
}

// Judged by the word alone, since the backend that will parse the options may be of another build.
bool begins_afresh(const std::string& options) {
  return std::ranges::any_of(options::split(options),
                             [](const options::Item& item) { return lowercase(item.key) == "start"; });
}

}  // namespace belay::control
