#include "agent/profile/blackbox/layout.h"

#include <fcntl.h>

#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/varint.h"
#include "safety/hash.h"

namespace belay::profile::blackbox {

uint32_t BlockHeader::expected_check() const {
  uint64_t hash = 0;
  for (const uint64_t word :
       {sequence, position, uint64_t{ring}, uint64_t{stored_bytes}, uint64_t{record_bytes}}) {
    hash = hash_word(hash, word);
  }
  return static_cast<uint32_t>(hash);
}

std::array<char, 40> this_boot_id() {
  std::array<char, 40> id{};
  Descriptor("/proc/sys/kernel/random/boot_id", O_RDONLY).read_at(0, id.size()).copy(id.data(), id.size());
  return id;
}

std::string encode_info(const Info& info) {
  constexpr size_t kLongestText = 256;
  std::string out;
  const auto put_text = [&](std::string_view text) {
    text = text.substr(0, kLongestText);
    put_varint(out, text.size());
    out += text;
  };
  for (const uint64_t number : {info.start_wall_ns, info.start_monotonic_ns, uint64_t{info.pid}}) {
    put_varint(out, number);
  }
  for (const std::string* text : {&info.jvm, &info.service, &info.profiler}) put_text(*text);
  put_varint(out, info.events.size());
  for (const EventInfo& event : info.events) {
    put_varint(out, static_cast<uint64_t>(event.metric));
    put_text(event.engine);
    put_varint(out, event.interval);
    put_text(event.fallback);
  }
  for (const bool narrowed : {info.narrowing.to_windows, info.narrowing.to_threads})
    put_varint(out, narrowed ? 1 : 0);
  put_varint(out, info.narrowing.ids.size());
  for (const auto& [first, last] : info.narrowing.ids) {
    put_varint(out, first);
    put_varint(out, last);
  }
  return out;
}

std::optional<Info> decode_info(std::string_view bytes) {
  ByteCursor in(bytes);
  const auto text = [&] { return std::string(in.take(in.varint())); };
  Info info{.start_wall_ns = in.varint(),
            .start_monotonic_ns = in.varint(),
            .pid = static_cast<uint32_t>(in.varint()),
            .jvm = text(),
            .service = text(),
            .profiler = text()};
  for (uint64_t count = in.varint(); count > 0 && in.ok(); --count) {
    const uint64_t metric = in.varint();
    if (metric >= kMetrics.size()) return std::nullopt;
    info.events.push_back({static_cast<Metric>(metric), text(), in.varint(), text()});
  }
  info.narrowing = {.to_windows = in.varint() != 0,
                    .to_threads = in.varint() != 0};  // Earlier files have zeros.
  for (uint64_t count = in.varint(); count > 0 && in.ok(); --count) {
    const auto first = static_cast<uint32_t>(in.varint());
    info.narrowing.ids.emplace_back(first, static_cast<uint32_t>(in.varint()));
  }
  return in.ok() ? std::optional(info) : std::nullopt;
}

}  // namespace belay::profile::blackbox
