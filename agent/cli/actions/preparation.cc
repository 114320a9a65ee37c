#include "agent/cli/actions/preparation.h"

#include "agent/cli/target/targets.h"

namespace belay::cli {
namespace {

// So that the library takes a path as it is.
std::string escape_pattern(std::string_view path) {
  std::string escaped;
  for (const char c : path) escaped.append(c == '%' ? 2 : 1, c);
  return escaped;
}

}  // namespace

Outcome<Descriptor> Preparation::share_destination(wire::Command& start, TemporaryFile& created,
                                                   Console& console) {
  Outcome<Descriptor> file = destination.share(created, console);
  for (auto* list : {&items, &start.items}) {
    for (options::Item& item : *list) {
      if (item.key == "file") item.value = escape_pattern(absolute(destination.path()));
    }
  }
  return file;
}

Outcome<Preparation> prepare(const Invocation& call) {
  Outcome<Process> jvm = sole_target(call);
  if (!jvm) return jvm.error();
  const std::string& pattern = call.options.file;
  std::string path;
  std::string path_for_jvm;
  if (call.options.loop && call.options.starts()) {
    path_for_jvm = pattern.starts_with('/') || pattern.starts_with("%{")
                       ? pattern
                       : escape_pattern(absolute("")) + pattern;
  } else {
    const Result<std::string> expanded = options::expand_file_pattern(
        pattern, jvm->pid(), options::next_sequence(pattern, jvm->pid()), time(nullptr));
    if (!expanded) return Failure{expanded.error().message, "", wire::kBadOptions};
    path = *expanded;
    path_for_jvm = escape_pattern(absolute(path));
  }
  Outcome<Destination> destination = Destination::open(path);
  if (!destination) return destination.error();
  Preparation prepared{std::move(*jvm), std::move(*destination), call.items};
  for (options::Item& item : prepared.items) {
    if (item.key == "file") item.value = path_for_jvm;
    if (item.key == "blackbox") item.value = absolute(call.options.blackbox);
  }
  return prepared;
}

}  // namespace belay::cli
