// A class file, as a class loader hands it over before the JVM has checked it.

#include "agent/sources/trace/rewriter.h"
#include "agent/sources/trace/timed_code.h"
#include "fuzz/target.h"

void belay::fuzz::fuzz(std::string_view input) {
  namespace bytecode = sources::bytecode;
  const auto rewritten = [&](std::optional<uint16_t> id) {
    return bytecode::with_probes(
        input, {[&](const JavaMethod&) { return id; }, [](const JavaMethod&, std::string_view) {}});
  };
  require(!rewritten(std::nullopt), "a class with no chosen method is left alone");
  const std::optional<std::string> once = rewritten(7);
  if (!once) return;
  const auto before = bytecode::ClassFile::parse(input);
  auto after = bytecode::ClassFile::parse(*once);
  require(after && after->name() == before->name() && after->methods.size() == before->methods.size(),
          "a rewritten class has the same methods");
  // Reading checks that every jump, handler and frame is at an instruction. Large methods may reach a limit.
  for (size_t i = 0; i < after->methods.size(); ++i) {
    const bytecode::Method& method = after->methods[i];
    if (method.code == before->methods[i].code || method.code.size() > 4000) continue;
    const Result<std::string> twice = bytecode::timed_code(*after, method, 8);
    require(twice || twice.error().message == "is too large", "rewritten code can be read again");
  }
}
