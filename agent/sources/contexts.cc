#include "agent/sources/contexts.h"

namespace belay::sources {

std::vector<uint64_t> Contexts::virtual_in_spans(size_t /*most*/) const { return {}; }

LocalRef Contexts::virtual_thread(JNIEnv* /*jni*/, uint64_t /*id*/) const { return {}; }

}  // namespace belay::sources
