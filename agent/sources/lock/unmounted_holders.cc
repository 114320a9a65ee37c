#include "agent/sources/lock/unmounted_holders.h"

#include "agent/plumbing/jni_support.h"
#include "agent/resident/clock.h"

namespace belay::sources {

UnmountedHolders::Outcome UnmountedHolders::read(const hotspot::Lock& lock, const hotspot::LockOwner& owner) {
  const hotspot::Layout& layout = host_.vm.layout();
  if (!threads_.exist() || (!owner.virtual_thread() && !owner.may_be_unmounted(layout)))
    return Outcome::kNotFound;
  if (hotspot::collector_is_pausing(layout)) return Outcome::kTryLater;
  const auto owner_now = [&] { return hotspot::LockOwner::of(layout, lock); };
  if (owner.virtual_thread())
    return read_at([&] { return owner_now().virtual_thread(); }) ? Outcome::kRead : Outcome::kMoving;

  if (threads_.containers() == nullptr) return Outcome::kNotFound;
  const LocalFrame frame(host_.jni, 1024);
  LocalRef holder = host_.contexts().virtual_thread(host_.jni, owner.id());
  for (jweak recent : recent_) {
    LocalRef thread(host_.jni, host_.jni->NewLocalRef(recent));
    if (thread && owner.is_virtual_thread(layout, threads_.address_of(*thread))) holder = std::move(thread);
  }
  if (!holder && resident::now() < next_search_) return Outcome::kTryLater;
  if (!holder) holder = search(owner);
  if (!holder) return Outcome::kNotFound;
  const bool read = read_at([&] {
    const Address thread = threads_.address_if_unmounted(*holder);
    return thread && owner_now().is_virtual_thread(layout, thread) ? thread : Address();
  });
  return read ? Outcome::kRead : Outcome::kMoving;
}

bool UnmountedHolders::read_at(const std::function<Address()>& holder) {
  const hotspot::Layout& layout = host_.vm.layout();
  const Address thread = holder();
  const uint64_t hash = hotspot::hash_frozen_frames(layout, thread);
  if (hash == 0) return false;
  const uint64_t id = hotspot::Reader<SafeAccess>().u64(thread + layout.continuations.thread_id);
  if (!host_.contexts().of_virtual(id, context_.emplace())) context_.reset();
  return threads_.read_stack([&] { return holder() == thread ? thread : Address(); }, hash, stack_);
}

// A monitor names its holder only by id, and nothing leads from an id to a thread. Searches take at most a
// fiftieth of a core.
LocalRef UnmountedHolders::search(const hotspot::LockOwner& owner) {
  constexpr size_t kMostSearched = 100'000;
  constexpr size_t kMostRecent = 16;
  constexpr uint64_t kRestPerCost = 50;
  const uint64_t cpu_time = resident::read_clock(CLOCK_THREAD_CPUTIME_ID);
  LocalRef holder;
  size_t searched = 0;
  const auto goes_on = [&](jobject thread, double /*share*/) {
    if (owner.is_virtual_thread(host_.vm.layout(), threads_.address_of(thread)))
      holder = {host_.jni, host_.jni->NewLocalRef(thread)};
    return !holder && ++searched < kMostSearched;
  };
  threads_.containers()->sample(Containers::kAll, 0, goes_on);
  next_search_ =
      resident::now() + ((resident::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_time) * kRestPerCost);

  if (holder && recent_.size() == kMostRecent) {
    host_.jni->DeleteWeakGlobalRef(recent_.front());
    recent_.erase(recent_.begin());
  }
  if (holder) recent_.push_back(host_.jni->NewWeakGlobalRef(*holder));
  return holder;
}

void UnmountedHolders::forget() {
  for (jweak recent : std::exchange(recent_, {})) host_.jni->DeleteWeakGlobalRef(recent);
}

}  // namespace belay::sources
