#include "agent/sources/trace/rewriter.h"

#include <algorithm>

#include "agent/sources/trace/timed_code.h"

namespace belay::sources::bytecode {
namespace {

// Its calls would be counted twice.
bool only_forwards(const ClassFile& file, const Method& method) {
  return (method.flags & Method::kBridge) != 0 && std::ranges::any_of(file.methods, [&](const Method& other) {
           return other.name == method.name && (other.flags & Method::kBridge) == 0;
         });
}

Result<std::string> code_if_safe(ClassFile& file, const Method& method, uint16_t id) {
  ByteCursor code(method.code);
  code.take(4);
  if (method.name == "finalize" && method.descriptor == "()V" && code.big_endian(4) == 1)
    return Error{"is empty, and with code in it the JVM would finalize every such object"};
  if (file.is_marked(method, "/ChangesCurrentThread;") || file.is_marked(method, "/JvmtiMountTransition;"))
    return Error{"switches between a virtual thread and its carrier"};
  return timed_code(file, method, id);
}

}  // namespace

bool is_off_limits(std::string_view class_name) {
  // JDK 8 lists the classes of lambdas as modifiable, which they are not (JDK-8008678).
  return class_name == "java/lang/Object" || class_name == kProbeClass || class_name == "BelayProbeSink" ||
         class_name.starts_with("jdk/internal/vm/Continuation") ||
         fits_wildcards("*$$Lambda$*", class_name) || class_name.starts_with("java/lang/invoke/LambdaForm$");
}

std::optional<std::string> with_probes(std::string_view class_bytes, const Choices& choices) {
  std::optional<ClassFile> file = ClassFile::parse(class_bytes);
  if (!file || is_off_limits(file->name())) return std::nullopt;
  std::string changed;
  const char* copied = file->after_pool.data();
  for (const Method& method : file->methods) {
    const JavaMethod named{file->name(), method.name, method.descriptor};
    if (method.code.empty() || only_forwards(*file, method)) continue;
    const std::optional<uint16_t> id = choices.id_of(named);
    if (!id) continue;
    const Result<std::string> code = code_if_safe(*file, method, *id);
    if (file->pool.overflows()) {
      choices.remark(named, "is not traced, nor is the rest of its class, which has too many constants");
      return std::nullopt;
    }
    if (!code) {
      choices.remark(named, "is not traced: it " + code.error().message);
      continue;
    }
    if (file->is_marked(method, "IntrinsicCandidate;"))
      choices.remark(named, "may be replaced by the JVM's own code, and such calls are not seen");
    // The attribute's length comes just before it.
    changed.append(copied, method.code.data() - 4).append(u4(code->size())).append(*code);
    copied = method.code.data() + method.code.size();
  }
  if (changed.empty()) return std::nullopt;
  changed.append(copied, class_bytes.data() + class_bytes.size());
  return std::string(class_bytes.substr(0, 8)) + file->pool.bytes() + changed;
}

}  // namespace belay::sources::bytecode
