#include "agent/profile/model/sample_log.h"

#include <utility>

#include "agent/plumbing/varint.h"

namespace belay::profile {
namespace {

constexpr size_t kBlockBytes = 4096;
constexpr size_t kMostSampleBytes = 136;
constexpr unsigned kInContext = 0x80;  // Beside the state: labels and trace ids follow.
constexpr unsigned kInStrand = 0x40;

// Zigzag coding keeps small steps back short: rings are drained one after another, so times are not sorted.
uint64_t zigzag(uint64_t step) { return (step << 1) ^ (0 - (step >> 63)); }
uint64_t unzigzag(uint64_t coded) { return (coded >> 1) ^ (0 - (coded & 1)); }

void unpack(std::string_view block, record::Event event, const SampleVisitor& visit) {
  Sample sample{.event = event};
  for (ByteCursor in(block); in.remaining() > 0;) {
    const unsigned flags = in.byte();
    sample.state = static_cast<record::ThreadState>(flags & ~(kInContext | kInStrand));
    sample.stack = static_cast<StackId>(in.varint());
    sample.thread = static_cast<ThreadId>(in.varint());
    sample.class_name = static_cast<StringId>(in.varint());
    sample.time += unzigzag(in.varint());
    sample.count = in.varint();
    sample.weight = in.varint();
    sample.detail = in.varint();
    sample.strand = (flags & kInStrand) != 0 ? in.varint() : 0;
    const bool in_context = (flags & kInContext) != 0;
    sample.labels = in_context ? static_cast<StringId>(in.varint()) : 0;
    for (const auto& [name, id] : kTraceFields) sample.trace.*id = in_context ? in.varint() : 0;
    visit(sample);
  }
}

}  // namespace

void SampleLog::end_block() {
  if (last_.empty()) return;
  full_bytes_ += full_.emplace_back(std::make_shared<const std::string>(last_))->capacity();
  last_.clear();
  last_time_ = 0;
}

void SampleLog::append(const Sample& sample) {
  if (last_.size() + kMostSampleBytes > kBlockBytes) end_block();
  event_ = sample.event;
  totals_.add(sample);
  ++entries_;
  const bool in_context = sample.labels != 0 || sample.trace != TraceIds{};
  std::array<char, kMostSampleBytes> bytes;
  char* end = bytes.data();
  *end++ = static_cast<char>(static_cast<unsigned>(sample.state) | (in_context ? kInContext : 0) |
                             (sample.strand != 0 ? kInStrand : 0));
  for (const uint64_t field :
       {uint64_t{sample.stack}, uint64_t{sample.thread}, uint64_t{sample.class_name},
        zigzag(sample.time - last_time_), sample.count, sample.weight, sample.detail}) {
    end = put_varint(end, field);
  }
  last_time_ = sample.time;
  if (sample.strand != 0) end = put_varint(end, sample.strand);
  if (in_context) {
    end = put_varint(end, sample.labels);
    for (const auto& [name, id] : kTraceFields) end = put_varint(end, sample.trace.*id);
  }
  last_.append(bytes.data(), static_cast<size_t>(end - bytes.data()));
}

void SampleLog::append(const SampleLog& later) {
  if (later.entries_ == 0) return;
  event_ = later.event_;
  if (!later.full_.empty()) end_block();
  full_.insert(full_.end(), later.full_.begin(), later.full_.end());
  full_bytes_ += later.full_bytes_;
  SampleTotals totals = totals_;
  totals.add(later.totals_);
  const size_t entries = entries_ + later.entries_;
  unpack(later.last_, event_, [&](const Sample& sample) { append(sample); });
  totals_ = totals;
  entries_ = entries;
}

void SampleLog::for_each(const SampleVisitor& visit) const {
  for (const auto& block : full_) unpack(*block, event_, visit);
  unpack(last_, event_, visit);
}

void SampleLog::consume(const SampleVisitor& visit) && {
  for (auto& block : full_) unpack(*std::exchange(block, nullptr), event_, visit);
  unpack(last_, event_, visit);
  *this = {};
}

}  // namespace belay::profile
