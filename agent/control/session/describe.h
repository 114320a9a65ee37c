#pragma once

// From a command's options to what the sources do, and from what they do to what a profile says of itself.

#include "agent/control/session/runtime.h"
#include "agent/options/options.h"
#include "agent/profile/model/profile.h"
#include "agent/sources/sources.h"

namespace belay::control {

sources::Plan plan_for(const options::Options& options, const hotspot::Vm& vm);

// What is known when a recording begins.
profile::Info begin_info(const Runtime& runtime, const options::Options& options, const std::string& build);

// Brings the engines, their fallbacks and their notes up to date.
void describe_sources(sources::Sources& sources, const options::Options& options, profile::Profile& profile);

}  // namespace belay::control
