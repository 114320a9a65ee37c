#include "agent/profile/model/sample_log.h"

#include "agent/plumbing/varint.h"

namespace belay::profile {
namespace {

constexpr size_t kBlockBytes = 4096;
constexpr size_t kMostSampleBytes = 128;
constexpr unsigned kInContext = 0x80;  // Beside the state: labels and trace ids follow.

// Zigzag coding keeps small steps back short: rings are drained one after another, so times are not sorted.
uint64_t zigzag(uint64_t step) { return (step << 1) ^ (0 - (step >> 63)); }
uint64_t unzigzag(uint64_t coded) { return (coded >> 1) ^ (0 - (coded & 1)); }

void unpack(std::string_view block, record::Event event, const SampleVisitor& visit) {
  Sample sample{.event = event};
  for (ByteCursor in(block); in.remaining() > 0;) {
    const unsigned flags = in.byte();
    sample.state = static_cast<record::ThreadState>(flags & ~kInContext);
    sample.stack = static_cast<StackId>(in.varint());
    sample.thread = static_cast<ThreadId>(in.varint());
    sample.class_name = static_cast<StringId>(in.varint());
    sample.time += unzigzag(in.varint());
    sample.count = in.varint();
    sample.weight = in.varint();
    sample.detail = in.varint();
    const bool in_context = (flags & kInContext) != 0;
    sample.labels = in_context ? static_cast<StringId>(in.varint()) : 0;
    for (const auto& [name, id] : kTraceFields) sample.trace.*id = in_context ? in.varint() : 0;
    visit(sample);
  }
}

}  // namespace

void SampleLog::Sums::add(const Sample& sample) {
  count += sample.count;
  weight += sample.weight;
  detail += sample.detail * sample.count;
}

SampleLog::Key SampleLog::key_of(const Sample& sample) {
  return {sample.stack, sample.thread, sample.class_name, sample.labels, static_cast<uint32_t>(sample.state)};
}

void SampleLog::append(const Sample& sample) {
  if (blocks_.empty() || blocks_.back().size() + kMostSampleBytes > kBlockBytes) {
    blocks_.emplace_back().reserve(kBlockBytes);
    last_time_ = 0;
  }
  std::string& block = blocks_.back();
  const bool in_context = sample.labels != 0 || sample.trace != TraceIds{};
  block += static_cast<char>(static_cast<unsigned>(sample.state) | (in_context ? kInContext : 0));
  for (const uint64_t field :
       {uint64_t{sample.stack}, uint64_t{sample.thread}, uint64_t{sample.class_name},
        zigzag(sample.time - last_time_), sample.count, sample.weight, sample.detail}) {
    put_varint(block, field);
  }
  last_time_ = sample.time;
  if (!in_context) return;
  put_varint(block, sample.labels);
  for (const auto& [name, id] : kTraceFields) put_varint(block, sample.trace.*id);
}

bool SampleLog::merge_into_existing(const Sample& sample) {
  Sums* sums = merged_.find(key_of(sample));
  if (sums != nullptr) sums->add(sample);
  return sums != nullptr;
}

uint64_t SampleLog::compact() {
  uint64_t timed = 0;
  for (; !blocks_.empty(); blocks_.pop_front()) {
    unpack(blocks_.front(), {}, [&](const Sample& sample) {
      merge(sample);
      timed += sample.time != 0 ? sample.count : 0;
    });
  }
  return timed;
}

void SampleLog::for_each(record::Event event, const SampleVisitor& visit) const {
  for (uint32_t i = 0; i < merged_.size(); ++i) {
    const Key& key = merged_.key(i);
    const Sums& sums = merged_.value(i);
    if (sums.count == 0) continue;
    visit({.event = event,
           .state = static_cast<record::ThreadState>(key.state),
           .stack = key.stack,
           .thread = key.thread,
           .class_name = key.class_name,
           .count = sums.count,
           .weight = sums.weight,
           .detail = sums.detail / sums.count,
           .labels = key.labels});
  }
  for (const std::string& block : blocks_) unpack(block, event, visit);
}

}  // namespace belay::profile
