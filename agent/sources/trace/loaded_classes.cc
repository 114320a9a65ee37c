#include "agent/sources/trace/loaded_classes.h"

#include <set>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/sources/jvm_handles.h"
#include "agent/sources/trace/method_table.h"
#include "agent/sources/trace/rewriter.h"

namespace belay::sources {
namespace {

constexpr size_t kMostClassesSearched = 2000;
constexpr size_t kMostNearMatches = 5;

bool names_one_class(const TracePattern& pattern) { return pattern.owner.find('*') == kNowhere; }

// A slip of the fingers away, in either case.
bool is_near(std::string_view typed, std::string_view known) {
  const size_t apart = std::max(typed.size(), known.size()) - std::min(typed.size(), known.size());
  return apart <= 2 &&
         (lowercase(typed) == lowercase(known) || !suggestion(typed, {lowercase(known)}).empty());
}

std::string did_you_mean(const std::set<std::string>& names) {
  std::vector<std::string_view> shown(names.begin(), names.end());
  shown.resize(std::min(shown.size(), kMostNearMatches));
  return shown.empty() ? "" : printable(formatted(" Did you mean {}?", alternatives(shown)));
}

}  // namespace

LoadedClasses::LoadedClasses(jvmtiEnv* jvmti, JNIEnv* jni) : jvmti_(jvmti), jni_(jni), frame_(jni) {
  jint count = 0;
  jclass* listed = nullptr;
  if (jvmti->GetLoadedClasses(&count, &listed) != JVMTI_ERROR_NONE) return;
  if (jni->EnsureLocalCapacity(std::min(count + 64, 65536)) != JNI_OK) threw(jni);
  all_.reserve(count);
  for (jclass type : std::span(listed, count)) {
    jboolean modifiable = JNI_FALSE;
    jvmti->IsModifiableClass(type, &modifiable);
    if (modifiable == JNI_TRUE) all_.push_back({type, std::string(ClassName(jvmti, type).view())});
  }
  jvmti->Deallocate(reinterpret_cast<unsigned char*>(listed));
}

std::optional<std::vector<LoadedClasses::Declared>> LoadedClasses::methods_of(jclass type) const {
  constexpr jint kNativeOrAbstract = 0x500;
  jint count = 0;
  jmethodID* listed = nullptr;
  if (jvmti_->GetClassMethods(type, &count, &listed) != JVMTI_ERROR_NONE) return std::nullopt;
  std::vector<Declared> methods;
  for (jmethodID method : std::span(listed, count)) {
    JvmtiText name(jvmti_);
    JvmtiText descriptor(jvmti_);
    jint modifiers = 0;
    jvmti_->GetMethodName(method, name.out(), descriptor.out(), nullptr);
    jvmti_->GetMethodModifiers(method, &modifiers);
    methods.push_back(
        {std::string(name.view()), std::string(descriptor.view()), (modifiers & kNativeOrAbstract) == 0});
  }
  jvmti_->Deallocate(reinterpret_cast<unsigned char*>(listed));
  return methods;
}

Status LoadedClasses::check(std::span<const TracePattern> patterns) const {
  std::set<const Class*> rewritten;
  for (const TracePattern& pattern : patterns) {
    const auto refusal = [&](const std::string& why) {
      return Error{formatted("{}{}: {}", kTraceNote, pattern.typed, why)};
    };
    if (names_one_class(pattern) && bytecode::is_off_limits(pattern.owner))
      return refusal("that class cannot be traced safely");
    std::vector<const Class*> named;
    for (const Class& one : all_) {
      if (pattern.fits_class(one.name) && !bytecode::is_off_limits(one.name)) named.push_back(&one);
    }
    if (named.size() > kMostClassesSearched) {
      return refusal(formatted("searching {} classes would stall the JVM; the most is {}. Name a package",
                               named.size(), kMostClassesSearched));
    }
    bool any_has_code = false;
    bool any_fits = false;
    for (const Class* one : named) {
      const std::optional<std::vector<Declared>> methods = methods_of(one->type);
      bool has_code = !methods;
      for (const Declared& method : methods.value_or(std::vector<Declared>())) {
        if (!pattern.fits({one->name, method.name, method.descriptor})) continue;
        any_fits = true;
        has_code |= method.has_code;
      }
      any_has_code |= has_code;
      if (has_code) rewritten.insert(one);
    }
    if (rewritten.size() > kMostInOnePause) {
      return refusal(formatted("rewriting {} classes would stall the JVM; the most is {}. Name fewer",
                               rewritten.size(), kMostInOnePause));
    }
    if (any_has_code || named.empty() || !names_one_class(pattern)) continue;
    return refusal(any_fits
                       ? "the method is native or abstract, so it has no code to trace. Name its caller, "
                         "or a class that implements it"
                       : "the class declares no such method." + near_matches(pattern));
  }
  return Ok{};
}

std::string LoadedClasses::near_matches(const TracePattern& pattern) const {
  const auto owner =
      std::ranges::find_if(all_, [&](const Class& one) { return pattern.fits_class(one.name); });
  return owner != all_.end() ? near_methods(pattern, *owner) : near_classes(pattern);
}

// Those with about that name in any package, and a package that was taken for a class.
std::string LoadedClasses::near_classes(const TracePattern& pattern) const {
  const std::string simple = base_name(pattern.owner);
  const std::string as_package = pattern.owner + '/';
  std::set<std::string> same_name;
  std::set<std::string> near;
  for (const Class& one : all_) {
    const std::string own = base_name(one.name);
    const bool nested = one.name.ends_with('$' + simple);
    if (own == simple || nested) same_name.insert(dotted_name({one.name, pattern.name}));
    if (one.name.starts_with(as_package)) same_name.insert(dotted_name({as_package + '*', pattern.name}));
    if (is_near(simple, own)) near.insert(dotted_name({one.name, pattern.name}));
  }
  return did_you_mean(same_name.empty() ? near : same_name);
}

// Its own and those that it inherits.
std::string LoadedClasses::near_methods(const TracePattern& pattern, const Class& owner) const {
  std::set<std::string> same_name;
  std::set<std::string> near;
  for (jclass type = owner.type; type != nullptr && same_name.empty(); type = jni_->GetSuperclass(type)) {
    const ClassName name(jvmti_, type);
    if (bytecode::is_off_limits(name.view())) break;
    for (const Declared& method : methods_of(type).value_or(std::vector<Declared>())) {
      const std::string shown = dotted_name({name.view(), method.name});
      const bool constructs = method.name == "<init>" && pattern.name == base_name(name.view());
      if (method.name == pattern.name) {
        same_name.insert(shown + (pattern.descriptor == "*" ? "" : to_utf8(method.descriptor)));
      } else if (constructs || is_near(pattern.name, method.name) || method.name.starts_with(pattern.name)) {
        near.insert(shown);
      }
    }
  }
  return did_you_mean(same_name.empty() ? near : same_name);
}

}  // namespace belay::sources
