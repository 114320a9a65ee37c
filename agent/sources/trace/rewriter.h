#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "agent/schema/traced_methods.h"

namespace belay::sources::bytecode {

// What the rewriter asks and tells of a class's methods.
struct Choices {
  // The id for the probe. Nothing leaves the method as it is.
  std::function<std::optional<uint16_t>(const JavaMethod&)> id_of;
  // Of one that has an id: why some or all of its calls will be missed. It follows the method's name.
  std::function<void(const JavaMethod&, std::string_view)> remark;
};

// The class with probes in the chosen methods. Nothing if none has one.
std::optional<std::string> with_probes(std::string_view class_bytes, const Choices& choices);

// Whether probes in that class would call themselves, or run where the JVM expects no call.
bool is_off_limits(std::string_view class_name);

}  // namespace belay::sources::bytecode
