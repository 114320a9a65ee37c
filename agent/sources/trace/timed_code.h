#pragma once

#include <string>

#include "agent/sources/trace/class_file.h"
#include "safety/result.h"

namespace belay::sources::bytecode {

inline constexpr std::string_view kProbeClass = "java/lang/BelayProbe";

// The contents of a method's Code attribute, made to do this:
//   long token = BelayProbe.enter(id);
//   try { ... } finally { BelayProbe.exit(token, id); }
// The token is a local, so it follows a virtual thread from carrier to carrier. An error completes "it ".
Result<std::string> timed_code(ClassFile& file, const Method& method, uint16_t id);

}  // namespace belay::sources::bytecode
