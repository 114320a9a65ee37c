#define FMT_HEADER_ONLY 1
// Without this, fmt links the C++ locale, whose constructors would run under the loader's lock.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','

#include "agent/plumbing/formatted.h"

namespace belay {

std::string formatted_from(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace belay
