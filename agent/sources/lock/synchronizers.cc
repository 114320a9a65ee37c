#include "agent/sources/lock/synchronizers.h"

#include <initializer_list>
#include <string>

#include "agent/plumbing/jni_support.h"

namespace belay::sources {
namespace {

constexpr const char* kThreadType = "Ljava/lang/Thread;";

LocalRef field_of(JNIEnv* jni, jobject object, jfieldID field) {
  return {jni, jni->GetObjectField(object, field)};
}

bool is_a(JNIEnv* jni, jobject object, jclass type) { return jni->IsInstanceOf(object, type) == JNI_TRUE; }

std::string in_locks(const char* name) { return std::string("java/util/concurrent/locks/") + name; }

}  // namespace

// Remembers whether anything was missing. Names differ between JDKs, so a look-up takes each that there was.
class Synchronizers::Finder {
 public:
  explicit Finder(JNIEnv* jni) : jni_(jni) {}

  bool complete() const { return complete_; }

  jclass type(const std::string& name) {
    const LocalRef found(jni_, jni_->FindClass(name.c_str()));
    return required(threw(jni_) ? nullptr : static_cast<jclass>(jni_->NewGlobalRef(*found)));
  }

  jfieldID optional_field(jclass holder, std::initializer_list<const char*> names, const std::string& type) {
    for (const char* name : names) {
      jfieldID found = holder == nullptr ? nullptr : jni_->GetFieldID(holder, name, type.c_str());
      if (!threw(jni_) && found != nullptr) return found;
    }
    return nullptr;
  }

  jfieldID field(jclass holder, std::initializer_list<const char*> names, const std::string& type) {
    return required(optional_field(holder, names, type));
  }

  Family queue(const std::string& name) {
    Family family{.type = type(name)};
    for (const std::string& node :
         {name + "$Node", name + "$WNode", in_locks("AbstractQueuedSynchronizer$Node")}) {
      const std::string node_type = "L" + node + ";";
      family.head = optional_field(family.type, {"head", "whead"}, node_type);
      if (family.head == nullptr) continue;
      jclass nodes = type(node);
      family.tail = field(family.type, {"tail", "wtail"}, node_type);
      family.next = field(nodes, {"next"}, node_type);
      family.previous = field(nodes, {"prev"}, node_type);
      family.thread = field(nodes, {"waiter", "thread"}, kThreadType);
      break;
    }
    required(family.head);
    return family;
  }

  Family queue_with_conditions(const std::string& name, const char* try_acquire_type) {
    Family family = queue(name);
    if (!complete_) return family;
    family.condition = type(name + "$ConditionObject");
    family.lock_of_condition = field(family.condition, {"this$0"}, "L" + name + ";");
    family.try_acquire_type = try_acquire_type;
    family.try_acquire = required(jni_->GetMethodID(family.type, "tryAcquire", try_acquire_type));
    threw(jni_);
    return family;
  }

 private:
  template <typename T>
  T required(T found) {
    if (found == nullptr) complete_ = false;
    return found;
  }

  JNIEnv* jni_;
  bool complete_ = true;
};

std::unique_ptr<Synchronizers> Synchronizers::learn(JNIEnv* jni, jvmtiEnv* jvmti) {
  using Kind = hotspot::Lock::Kind;
  Finder find(jni);
  auto learnt = std::make_unique<Synchronizers>();
  learnt->jvmti_ = jvmti;
  jclass thread = find.type("java/lang/Thread");
  learnt->blocker_ = find.field(thread, {"parkBlocker"}, "Ljava/lang/Object;");
  learnt->fields_holder_ = find.optional_field(thread, {"holder"}, "Ljava/lang/Thread$FieldHolder;");
  learnt->state_ =
      find.field(learnt->fields_holder_ != nullptr ? find.type("java/lang/Thread$FieldHolder") : thread,
                 {"threadStatus"}, "I");
  learnt->ownable_ = find.type(in_locks("AbstractOwnableSynchronizer"));
  learnt->id_ = find.field(thread, {"tid"}, "J");
  learnt->lock_interface_ = find.type(in_locks("Lock"));
  learnt->queued_ = {find.queue_with_conditions(in_locks("AbstractQueuedSynchronizer"), "(I)Z"),
                     find.queue_with_conditions(in_locks("AbstractQueuedLongSynchronizer"), "(J)Z")};
  learnt->stamped_ = find.queue(in_locks("StampedLock"));
  learnt->standard_ = {{{find.type(in_locks("ReentrantLock$Sync")), Kind::kExclusive},
                        {find.type(in_locks("ReentrantReadWriteLock$Sync")), Kind::kReadWrite},
                        {find.type("java/util/concurrent/Semaphore$Sync"), Kind::kOwnerless},
                        {find.type("java/util/concurrent/CountDownLatch$Sync"), std::nullopt}}};
  return find.complete() ? std::move(learnt) : nullptr;
}

jint Synchronizers::state_of(JNIEnv* jni, jobject thread) const {
  if (fields_holder_ == nullptr) return jni->GetIntField(thread, state_);
  const LocalRef holder = field_of(jni, thread, fields_holder_);
  return holder ? jni->GetIntField(*holder, state_) : 0;
}

LocalRef Synchronizers::blocker_of(JNIEnv* jni, jobject thread) const {
  return field_of(jni, thread, blocker_);
}

std::optional<hotspot::Lock::Kind> Synchronizers::kind_of(JNIEnv* jni, jobject blocker) const {
  using Kind = hotspot::Lock::Kind;
  // Each JNI call has a fence, and most parks are those of a pool's idle threads.
  if (is_a(jni, blocker, queued_[0].condition)) return std::nullopt;
  if (is_a(jni, blocker, ownable_)) {
    for (const auto& [type, kind] : standard_) {
      if (is_a(jni, blocker, type)) return kind;
    }
    // An application's own class is a lock if it has an exclusive mode. Latches have only the shared one.
    if (has_exclusive_mode(jni, blocker)) return Kind::kSharable;
    return is_a(jni, blocker, lock_interface_) ? std::optional(Kind::kSharable) : std::nullopt;
  }
  const bool is_lock = is_a(jni, blocker, stamped_.type) || is_a(jni, blocker, lock_interface_);
  return is_lock ? std::optional(Kind::kOwnerless) : std::nullopt;
}

bool Synchronizers::has_exclusive_mode(JNIEnv* jni, jobject synchronizer) const {
  const Family* family = family_of(jni, synchronizer);
  if (family == nullptr) return false;
  const LocalRef type(jni, jni->GetObjectClass(synchronizer));
  // The look-up would wait for a thread that is initializing the class.
  jint status = 0;
  jvmti_->GetClassStatus(static_cast<jclass>(*type), &status);
  if ((status & JVMTI_CLASS_STATUS_INITIALIZED) == 0) return false;
  jmethodID own = jni->GetMethodID(static_cast<jclass>(*type), "tryAcquire", family->try_acquire_type);
  if (own == nullptr) threw(jni);
  return own != nullptr && own != family->try_acquire;
}

LocalRef Synchronizers::lock_of_condition(JNIEnv* jni, jobject blocker) const {
  for (const Family& family : queued_) {
    if (is_a(jni, blocker, family.condition)) return field_of(jni, blocker, family.lock_of_condition);
  }
  return {};
}

const Synchronizers::Family* Synchronizers::family_of(JNIEnv* jni, jobject lock) const {
  for (const Family& family : queued_) {
    if (is_a(jni, lock, family.type)) return &family;
  }
  return is_a(jni, lock, stamped_.type) ? &stamped_ : nullptr;
}

LocalRef Synchronizers::node_if_first(JNIEnv* jni, jobject lock, jobject thread) const {
  const Family* family = family_of(jni, lock);
  const LocalRef head = family != nullptr ? field_of(jni, lock, family->head) : LocalRef();
  LocalRef first = head ? field_of(jni, *head, family->next) : LocalRef();
  if (!first || jni->IsSameObject(*field_of(jni, *first, family->thread), thread) == JNI_FALSE) return {};
  return first;
}

bool Synchronizers::queue_is_empty(JNIEnv* jni, jobject lock) const {
  const Family* family = family_of(jni, lock);
  return family == nullptr || jni->IsSameObject(*field_of(jni, lock, family->head),
                                                *field_of(jni, lock, family->tail)) == JNI_TRUE;
}

// From the tail, since only the links backwards are always whole. The head has none.
void Synchronizers::for_each_queued(JNIEnv* jni, jobject lock, size_t most,
                                    const std::function<void(jobject node, jobject thread)>& visit) const {
  const Family* family = family_of(jni, lock);
  LocalRef node = family != nullptr ? field_of(jni, lock, family->tail) : LocalRef();
  for (size_t seen = 0; node && seen < most; ++seen) {
    if (const LocalRef thread = field_of(jni, *node, family->thread)) visit(*node, *thread);
    node = field_of(jni, *node, family->previous);
  }
}

}  // namespace belay::sources
