#pragma once

// A program with no JVM, which tells of neither its start nor its end.

namespace belay::control {

// Whether a JVM runs, or is about to.
bool has_jvm_library();

// From now on the program's exit writes the profile, and our threads do not outlive the last of its own.
void end_with_program();

}  // namespace belay::control
