#pragma once

// The formats that Belay writes: a row for each, in the order of the enum. Each has a write_as<Format> in
// agent/profile/writers.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace belay {

enum class Format : uint8_t { kSummary, kText, kFlameGraph, kCollapsed, kJfr, kPprof, kOtlp, kJson };

struct FormatTraits {
  std::string_view name;
  std::string_view help;   // If there is one, the name is an option and a word for -o.
  std::string_view alias;  // Another such word.
  std::string_view alias_help;
  std::array<std::string_view, 3> endings;  // Of file names that choose it. Messages suggest the first.
  bool binary = false;
  bool streams = false;  // In a session's own file, it is written as samples arrive, by JfrStream.
  bool holds_one_event = false;
  bool shows_warnings = false;  // To a person who reads the output.
  bool keeps_slashes = false;   // In class names, unless `dot` is given.
  bool stable_names = false;    // As if `norm` were given.
};

inline constexpr auto kFormats = std::to_array<FormatTraits>({
    {.name = "summary",
     .help = "One screen of text (the default without a file)",
     .shows_warnings = true,
     .stable_names = true},
    {.name = "text", .holds_one_event = true, .shows_warnings = true},  // Its options are flat and traces.
    {.name = "flamegraph",
     .help = "A self-contained page (.html)",
     .alias = "tree",
     .alias_help = "The same page, opened on its call tree",
     .endings = {".html", ".htm"},
     .keeps_slashes = true},
    {.name = "collapsed",
     .help = "One line for each stack (.collapsed, .folded)",
     .endings = {".collapsed", ".folded"},
     .holds_one_event = true,
     .keeps_slashes = true},
    {.name = "jfr",
     .help = "A Flight Recorder file with every event (.jfr)",
     .endings = {".jfr"},
     .binary = true,
     .streams = true},
    {.name = "pprof",
     .help = "Gzipped pprof (.pb.gz, .pprof)",
     .endings = {".pb.gz", ".pprof", ".pprof.gz"},
     .binary = true},
    {.name = "otlp",
     .help = "OpenTelemetry profiles (.otlp)",
     .endings = {".otlp", ".otlp.pb"},
     .binary = true},
    {.name = "json", .help = "The summary, for programs (.json)", .endings = {".json"}, .stable_names = true},
});

constexpr const FormatTraits& traits_of(Format format) { return kFormats[static_cast<size_t>(format)]; }
constexpr std::string_view name_of(Format format) { return traits_of(format).name; }

}  // namespace belay
