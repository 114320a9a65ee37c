#include "agent/sources/trace/instrumenter.h"

#include <cstring>

#include "agent/plumbing/formatted.h"
#include "agent/resident/clock.h"
#include "agent/sources/jvm_handles.h"
#include "agent/sources/trace/rewriter.h"

namespace belay::sources {
namespace {

// For a class to get from the hook into the JVM's list.
constexpr uint64_t kClassLoadingTime = resident::kNanosPerSecond / 10;
constexpr uint64_t kSlowestClassLoading = 60 * resident::kNanosPerSecond;

}  // namespace

Status Instrumenter::start() {
  jvmtiCapabilities needed{};
  needed.can_retransform_classes = 1;
  jvmtiEventCallbacks on{};
  on.ClassFileLoadHook = [](jvmtiEnv* jvmti, JNIEnv*, jclass redefined, jobject, const char* name, jobject,
                            jint size, const unsigned char* bytes, jint* new_size,
                            unsigned char** new_bytes) {
    std::optional<std::string> changed;
    OwnEvents<Instrumenter>::handle(jvmti, [&](Instrumenter& self) {
      changed = self.on_class(name, {reinterpret_cast<const char*>(bytes), static_cast<size_t>(size)},
                              redefined == nullptr);
    });
    if (!changed || jvmti->Allocate(static_cast<jlong>(changed->size()), new_bytes) != JVMTI_ERROR_NONE)
      return;
    std::memcpy(*new_bytes, changed->data(), changed->size());
    *new_size = static_cast<jint>(changed->size());
  };
  if (!events_.enable(JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, needed, on))
    return Error{"This JVM does not let classes be changed, which trace needs"};
  table_ = std::make_shared<MethodTable>();
  published_.publish(table_.get());
  return Ok{};
}

std::optional<std::string> Instrumenter::on_class(const char* name, std::string_view bytes, bool is_new) {
  const Pin pin = host_.epochs.pin();
  MethodTable* methods = table(pin);
  if (methods == nullptr || (name != nullptr && !methods->wants_class(name))) return std::nullopt;
  const auto id_of = [&](const JavaMethod& method) {
    const std::optional<uint16_t> id = methods->id_of(method);
    if (id && is_new) new_class_at_.store(resident::now());
    return id;
  };
  return bytecode::with_probes(bytes, {id_of, [&](const JavaMethod& method, std::string_view text) {
                                         methods->remark(method, text);
                                       }});
}

bool Instrumenter::gains_probes(const LoadedClasses& loaded, const LoadedClasses::Class& one,
                                std::span<const TracePattern> before) const {
  const auto is_new_for_class = [&](const TracePattern& pattern) {
    return pattern.fits_class(one.name) &&
           std::ranges::count(before, pattern.typed, &TracePattern::typed) == 0;
  };
  if (std::ranges::none_of(patterns_, is_new_for_class) || bytecode::is_off_limits(one.name)) return false;
  const auto methods = loaded.methods_of(one.type);
  return !methods || std::ranges::any_of(*methods, [&](const LoadedClasses::Declared& declared) {
    const JavaMethod method{one.name, declared.name, declared.descriptor};
    return declared.has_code && filter_for(patterns_, method) && !filter_for(before, method);
  });
}

void Instrumenter::follow(const std::vector<TracePattern>& patterns) {
  const std::vector<TracePattern> before = std::exchange(patterns_, patterns);
  std::set<std::string> stale = table_->set_patterns(patterns);
  stale.merge(std::exchange(doubtful_, {}));
  if (patterns.empty() && resident::now() < new_class_at_.load() + kSlowestClassLoading) doubtful_ = stale;
  const bool any_new = std::ranges::any_of(patterns, [&](const TracePattern& pattern) {
    return std::ranges::count(before, pattern.typed, &TracePattern::typed) == 0;
  });
  if (stale.empty() && !any_new) return;
  if (!stale.empty() && resident::now() < new_class_at_.load() + kClassLoadingTime) {
    const timespec wait = resident::to_timespec(kClassLoadingTime);
    nanosleep(&wait, nullptr);
  }
  if (any_new) catch_up_at_ = resident::now() + (5 * kClassLoadingTime);

  const LoadedClasses loaded(host_.jvmti, host_.jni);
  std::vector<const LoadedClasses::Class*> changing;
  for (const LoadedClasses::Class& one : loaded.all()) {
    if (stale.contains(one.name) || gains_probes(loaded, one, before)) changing.push_back(&one);
  }
  retransform(changing);

  const std::map<std::string, std::string> earlier = std::exchange(unmatched_, {});
  for (const TracePattern& pattern : patterns) {
    if (table_->has_method_for(pattern)) continue;
    unmatched_[pattern.typed] =
        earlier.contains(pattern.typed)
            ? earlier.at(pattern.typed)
            : formatted("{}{} matched no loaded method; classes that load later are traced.{}", kTraceNote,
                        pattern.typed, loaded.near_matches(pattern));
  }
}

void Instrumenter::catch_up() {
  if (catch_up_at_ == 0 || resident::now() < catch_up_at_) return;
  catch_up_at_ = 0;
  const LoadedClasses loaded(host_.jvmti, host_.jni);
  std::vector<const LoadedClasses::Class*> missed;
  for (const LoadedClasses::Class& one : loaded.all()) {
    if (table_->wants_class(one.name) && !table_->has_class(one.name) && loaded.methods_of(one.type) &&
        gains_probes(loaded, one, {}))
      missed.push_back(&one);
  }
  retransform(missed);
}

// Before JDK 13 the pause visits every loaded class for each one that changes (JDK-8078725).
void Instrumenter::retransform(std::span<const LoadedClasses::Class* const> classes) {
  jint version = 0;
  host_.jvmti->GetVersionNumber(&version);
  const bool is_slow = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR < 13;
  const size_t batch = is_slow ? 8 : LoadedClasses::kMostInOnePause;
  for (size_t first = 0; first < classes.size(); first += batch)
    retransform_at_once(classes.subspan(first, std::min(batch, classes.size() - first)));
}

// If the JVM refuses one class, it changes none.
void Instrumenter::retransform_at_once(std::span<const LoadedClasses::Class* const> classes) {
  std::vector<jclass> types(classes.size());
  std::ranges::transform(classes, types.begin(), &LoadedClasses::Class::type);
  jvmtiEnv* jvmti = events_.environment();
  if (jvmti->RetransformClasses(static_cast<jint>(types.size()), types.data()) == JVMTI_ERROR_NONE) return;
  for (const LoadedClasses::Class* one : classes) {
    threw(host_.jni);
    const jvmtiError error = jvmti->RetransformClasses(1, &one->type);
    if (error == JVMTI_ERROR_NONE) continue;
    doubtful_.insert(one->name);
    JvmtiText name(jvmti);
    jvmti->GetErrorName(error, name.out());
    table_->remark({one->name, "*"},
                   formatted("was left as it was: the JVM refused the change ({})", name.view()));
  }
  threw(host_.jni);
}

void Instrumenter::stop() {
  events_.disable(JVMTI_EVENT_CLASS_FILE_LOAD_HOOK);
  if (table_ == nullptr) return;
  follow({});
  unmatched_.clear();
  published_.publish(nullptr);
  host_.reclaimer.retire(std::exchange(table_, nullptr));
}

std::vector<std::string> Instrumenter::notes(bool with_unmatched) const {
  std::vector<std::string> all = table_->remarks();
  for (const TracePattern& pattern : patterns_) {
    const auto note = unmatched_.find(pattern.typed);
    if (with_unmatched && note != unmatched_.end() && !table_->has_method_for(pattern))
      all.push_back(note->second);
  }
  return all;
}

}  // namespace belay::sources
