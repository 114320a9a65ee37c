#include "agent/sources/virtual/containers.h"

#include <algorithm>
#include <bit>
#include <span>

#include "agent/hotspot/heap/objects.h"
#include "agent/plumbing/jni_support.h"

namespace belay::sources {
namespace {

constexpr size_t kMostContainers = 512;

size_t stride_for(size_t size, size_t most) { return std::bit_ceil((size + most - 1) / most); }

}  // namespace

std::unique_ptr<Containers> Containers::learn(const Host& host) {
  JNIEnv* jni = host.jni;
  const std::optional<HashSets> sets = HashSets::learn(host);
  if (!sets) return nullptr;
  const auto static_set = [&](const char* holder, const char* name) -> jobject {
    jclass type = jni->FindClass(holder);
    jfieldID field = threw(jni) ? nullptr : jni->GetStaticFieldID(type, name, "Ljava/util/Set;");
    return threw(jni) || field == nullptr ? nullptr
                                          : jni->NewGlobalRef(jni->GetStaticObjectField(type, field));
  };
  const char* const scope = "Ljdk/internal/vm/StackableScope;";
  auto learnt = std::make_unique<Containers>(host, *sets);
  learnt->registry_ = static_set("jdk/internal/vm/ThreadContainers", "CONTAINER_REGISTRY");
  learnt->referent_ = find_field(jni, "java/lang/ref/Reference", "referent", "Ljava/lang/Object;");
  learnt->scopes_ = find_field(jni, "java/lang/Thread", "headStackableScopes", scope);
  learnt->previous_scope_ = find_field(jni, "jdk/internal/vm/StackableScope", "previous", scope);
  if (learnt->registry_ == nullptr || learnt->referent_ == nullptr || learnt->scopes_ == nullptr ||
      learnt->previous_scope_ == nullptr) {
    return nullptr;
  }
  jclass containers = jni->FindClass("jdk/internal/vm/ThreadContainers");
  jfieldID tracks = jni->GetStaticFieldID(containers, "TRACK_ALL_THREADS", "Z");
  if (!threw(jni) && jni->GetStaticBooleanField(containers, tracks) == JNI_TRUE)
    learnt->root_ =
        static_set("jdk/internal/vm/ThreadContainers$RootContainer$TrackingRootContainer", "VTHREADS");
  return learnt;
}

size_t Containers::sample(size_t most, uint64_t draw, const Visit& visit) {
  JNIEnv* jni = host_.jni;
  std::vector<Set> sets;
  add({jni, jni->NewLocalRef(root_)}, 1, sets);
  add_registered(most == kAll ? kAll : kMostContainers, hash_word(1, draw) >> 32, sets);

  const hotspot::Layout& layout = host_.vm.layout();
  hotspot::Reader<SafeAccess> read;
  if (read.u8(layout.continuations.flock_class_state) == layout.continuations.initialized) {
    platform_threads_.expect_changes();
    for (const hotspot::JavaThread& java : host_.vm.java_threads()) {
      const Address object = hotspot::thread_object(read, layout, java.address);
      if (!hotspot::read_reference(read, layout, object, layout.continuations.scopes)) continue;
      if (const LocalRef thread = platform_threads_.of(java)) add_scopes(*thread, 1, sets);
    }
  }

  visit_each(sets, most, draw, visit);
  double all = 0;
  for (const Set& set : sets) all += static_cast<double>(set.size) * set.share;
  return static_cast<size_t>(all);
}

void Containers::add_registered(size_t most, uint64_t draw, std::vector<Set>& sets) {
  constexpr size_t kLarge = 32;
  constexpr size_t kMostLarge = 16;
  JNIEnv* jni = host_.jni;
  const size_t registered = sets_.size_of(registry_);
  if (registered == 0) return;
  std::erase_if(large_, [&](jweak container) {
    const bool shrunk =
        add(threads_in(*LocalRef(jni, jni->NewLocalRef(container))), 1, sets, kLarge) < kLarge;
    if (shrunk) jni->DeleteWeakGlobalRef(container);
    return shrunk;
  });
  const size_t stride = stride_for(registered, most);
  const size_t first = sets.size();
  size_t drawn = 0;
  sets_.for_each(registry_, stride, draw, [&](LocalRef reference) {
    ++drawn;
    const LocalRef container(jni, jni->GetObjectField(*reference, referent_));
    const auto is_it = [&](jweak large) { return jni->IsSameObject(large, *container) == JNI_TRUE; };
    if (std::ranges::none_of(large_, is_it) && add(threads_in(*container), 1, sets) >= kLarge &&
        large_.size() < kMostLarge) {
      large_.push_back(jni->NewWeakGlobalRef(*container));
    }
    return true;
  });
  for (Set& set : std::span(sets).subspan(stride == 1 ? sets.size() : first))
    set.share = static_cast<double>(registered) / static_cast<double>(drawn);
}

void Containers::forget() {
  platform_threads_.clear();
  for (jweak container : std::exchange(large_, {})) host_.jni->DeleteWeakGlobalRef(container);
}

// NOLINTNEXTLINE(misc-no-recursion): it stops at kDeepestScope.
bool Containers::visit_tree(jobject thread, double share, size_t most, uint64_t draw, const Visit& visit) {
  constexpr int kDeepestScope = 32;
  if (!visit(thread, share)) return false;
  std::vector<Set> sets;
  if (depth_ < kDeepestScope) add_scopes(thread, share, sets);
  if (sets.empty()) return true;
  ++depth_;
  const bool goes_on = visit_each(sets, most, hash_word(0, draw) >> 32, visit);
  --depth_;
  return goes_on;
}

void Containers::add_scopes(jobject thread, double share, std::vector<Set>& sets) {
  JNIEnv* jni = host_.jni;
  for (LocalRef scope(jni, jni->GetObjectField(thread, scopes_)); scope;
       scope = {jni, jni->GetObjectField(*scope, previous_scope_)}) {
    add(threads_in(*scope), share, sets);
  }
}

size_t Containers::add(LocalRef threads, double share, std::vector<Set>& sets, size_t least) const {
  const size_t size = threads ? sets_.size_of(*threads) : 0;
  if (size >= least) sets.push_back({std::move(threads), size, share});
  return size;
}

// Each set gets an even part of what the smaller ones have left, so that a large one does not crowd them out.
// NOLINTNEXTLINE(misc-no-recursion)
bool Containers::visit_each(const std::vector<Set>& sets, size_t most, uint64_t draw, const Visit& visit) {
  // With this many, the set's true size is a better measure than the stride.
  constexpr size_t kEnoughForRatio = 32;
  std::vector<const Set*> left;
  for (const Set& set : sets) left.push_back(&set);
  std::ranges::sort(left, std::greater(), &Set::size);
  std::vector<LocalRef> drawn;
  for (; !left.empty(); left.pop_back()) {
    const Set& set = *left.back();
    const size_t part = std::max<size_t>(most / left.size(), 1);
    const size_t stride = stride_for(set.size, part);
    const size_t most_subtasks = std::max<size_t>(part * stride / set.size, 1);
    most -= std::min(most, set.size / stride);
    if (stride == 1) {
      if (!sets_.for_each(*set.threads, 1, 0, [&](LocalRef thread) {
            return visit_tree(*thread, set.share, most_subtasks, draw, visit);
          }))
        return false;
      continue;
    }
    drawn.clear();
    sets_.for_each(*set.threads, stride, draw, [&](LocalRef thread) {
      drawn.push_back(std::move(thread));
      return true;
    });
    const double share =
        set.size / stride >= kEnoughForRatio
            ? static_cast<double>(set.size) / static_cast<double>(std::max<size_t>(drawn.size(), 1))
            : static_cast<double>(stride);
    for (const LocalRef& thread : drawn) {
      if (!visit_tree(*thread, share * set.share, most_subtasks, draw, visit)) return false;
    }
  }
  return true;
}

LocalRef Containers::threads_in(jobject container) {
  JNIEnv* jni = host_.jni;
  const auto own_threads = [&](jobject holder, jfieldID field) {
    return LocalRef(jni, field != nullptr ? jni->GetObjectField(holder, field) : nullptr);
  };
  if (container == nullptr) return {};
  const Kind kind = kind_of(container);
  const LocalRef inner = own_threads(container, kind.inner);
  return inner ? own_threads(*inner, kind_of(*inner).threads) : own_threads(container, kind.threads);
}

// They are the JDK's own classes, and few. Looking them up in advance would initialize them.
Containers::Kind Containers::kind_of(jobject container) {
  JNIEnv* jni = host_.jni;
  const LocalRef found(jni, jni->GetObjectClass(container));
  auto* type = static_cast<jclass>(*found);
  for (const Kind& kind : kinds_) {
    if (jni->IsSameObject(kind.type, type) == JNI_TRUE) return kind;
  }
  const auto field = [&](const char* name, const char* descriptor) {
    jfieldID id = jni->GetFieldID(type, name, descriptor);
    return threw(jni) ? nullptr : id;
  };
  Kind kind{static_cast<jclass>(jni->NewGlobalRef(type)), field("flock", "Ljdk/internal/misc/ThreadFlock;"),
            field("virtualThreads", "Ljava/util/Set;")};
  if (kind.threads == nullptr) kind.threads = field("threads", "Ljava/util/Set;");
  return kinds_.emplace_back(kind);
}

}  // namespace belay::sources
