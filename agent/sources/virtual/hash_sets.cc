#include "agent/sources/virtual/hash_sets.h"

#include <array>
#include <numeric>
#include <string>

#include "agent/hotspot/heap/objects.h"
#include "agent/plumbing/jni_support.h"
#include "safety/hash.h"

namespace belay::sources {
namespace {

using Block = std::array<uint64_t, 128>;

// Generational ZGC gives even a null its colour.
bool is_empty(const hotspot::Layout& layout, Address references) {
  Block block{};
  hotspot::Reader<SafeAccess>().copy(references, block.data(), sizeof block);
  const uint64_t all = std::reduce(block.begin(), block.end(), uint64_t{0}, std::bit_or());
  return layout.objects.mover == hotspot::Layout::Mover::kGenerationalZgc ? all <= UINT16_MAX : all == 0;
}

// One of the `stride` buckets from `first`. Neighbours hold threads of successive ids, whose roles may
// alternate, so each stretch has its own choice. The choices repeat and nest, so that a thread tends to stay
// in the sample when the table grows or the stride changes.
size_t draw_bucket(size_t first, size_t stride, uint64_t draw) {
  constexpr size_t kDistinctStretches = 128;
  for (; stride > 1; stride /= 2) {
    const uint64_t choice = hash_word(hash_word(draw, stride), first / stride % kDistinctStretches);
    if (hash_word(choice, 0) >> 63 != 0) first += stride / 2;
  }
  return first;
}

}  // namespace

std::optional<HashSets> HashSets::learn(const Host& host) {
  JNIEnv* jni = host.jni;
  const LocalFrame frame(jni);
  const std::string map = "java/util/concurrent/ConcurrentHashMap";
  const std::string node = "L" + map + "$Node;";
  bool complete = true;
  const auto field = [&](const char* inner, const char* name, const std::string& type) {
    jfieldID found = find_field(jni, (map + inner).c_str(), name, type.c_str());
    complete = complete && found != nullptr;
    return found;
  };
  HashSets sets(host);
  sets.map_ = field("$CollectionView", "map", "L" + map + ";");
  sets.table_ = field("", "table", "[" + node);
  sets.base_count_ = field("", "baseCount", "J");
  sets.cells_ = field("", "counterCells", "[L" + map + "$CounterCell;");
  sets.cell_value_ = field("$CounterCell", "value", "J");
  sets.hash_ = field("$Node", "hash", "I");
  sets.key_ = field("$Node", "key", "Ljava/lang/Object;");
  sets.next_ = field("$Node", "next", node);
  sets.next_table_ = field("$ForwardingNode", "nextTable", "[" + node);
  sets.first_ = field("$TreeBin", "first", "L" + map + "$TreeNode;");
  if (!complete) return std::nullopt;
  sets.type_ = static_cast<jclass>(jni->NewGlobalRef(jni->FindClass((map + "$CollectionView").c_str())));
  return sets;
}

LocalRef HashSets::field_of(jobject object, jfieldID field) const {
  return {host_->jni, host_->jni->GetObjectField(object, field)};
}

size_t HashSets::size_of(jobject set) const {
  JNIEnv* jni = host_->jni;
  if (jni->IsInstanceOf(set, type_) == JNI_FALSE) return 0;
  const LocalRef map = field_of(set, map_);
  const LocalRef cells = field_of(*map, cells_);
  auto* array = static_cast<jobjectArray>(*cells);
  jlong size = jni->GetLongField(*map, base_count_);
  for (jsize left = cells ? jni->GetArrayLength(array) : 0; left > 0; --left) {
    const LocalRef cell(jni, jni->GetObjectArrayElement(array, left - 1));
    if (cell) size += jni->GetLongField(*cell, cell_value_);
  }
  return std::max<jlong>(size, 0);
}

// A table never shrinks, so after a burst nearly all of its buckets are empty. Those are skipped without JNI.
bool HashSets::for_each(jobject set, size_t stride, uint64_t draw, const Visit& visit) const {
  const hotspot::Layout& layout = host_->vm.layout();
  const LocalRef table = field_of(*field_of(set, map_), table_);
  auto* array = static_cast<jobjectArray>(*table);
  const size_t length = table ? host_->jni->GetArrayLength(array) : 0;
  const size_t width = layout.objects.oop_shift == hotspot::kAbsent ? sizeof(uint64_t) : sizeof(uint32_t);
  hotspot::Reader<SafeAccess> read;
  Address elements = hotspot::read_local(layout, array) + layout.continuations.reference_elements;
  for (size_t first = 0; first < length; first += stride) {
    const size_t run = sizeof(Block) / width;
    while (stride == 1 && first % run == 0 && first + run < length &&
           is_empty(layout, elements + static_cast<int64_t>(first * width)))
      first += run;
    const size_t bucket = draw_bucket(first, stride, draw);
    if (bucket >= length ||
        !hotspot::read_reference(read, layout, elements + static_cast<int64_t>(bucket * width), 0))
      continue;
    if (!visit_bucket(array, static_cast<jsize>(bucket), visit)) return false;
    elements = hotspot::read_local(layout, array) + layout.continuations.reference_elements;
  }
  return true;
}

// NOLINTNEXTLINE(misc-no-recursion): each table is twice as long as the last.
bool HashSets::visit_bucket(jobjectArray table, jsize bucket, const Visit& visit) const {
  constexpr jint kMovedToNextTable = -1;
  constexpr jint kTree = -2;
  constexpr int kMostNodes = 1 << 16;
  JNIEnv* jni = host_->jni;
  LocalRef node(jni, jni->GetObjectArrayElement(table, bucket));
  const jint hash = node ? jni->GetIntField(*node, hash_) : 0;
  if (hash == kMovedToNextTable) {
    const LocalRef next = field_of(*node, next_table_);
    auto* larger = static_cast<jobjectArray>(*next);
    return visit_bucket(larger, bucket, visit) &&
           visit_bucket(larger, bucket + jni->GetArrayLength(table), visit);
  }
  if (hash == kTree) node = field_of(*node, first_);
  for (int seen = 0; node && seen < kMostNodes; ++seen, node = field_of(*node, next_)) {
    if (LocalRef member = field_of(*node, key_); member && !visit(std::move(member))) return false;
  }
  return true;
}

}  // namespace belay::sources
