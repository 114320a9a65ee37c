#pragma once

// Copies names into a store's dictionary, in the layouts of record/entries.h. Signal-safe.

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "agent/hotspot/compressed.h"
#include "agent/hotspot/method.h"
#include "agent/native/modules.h"
#include "agent/record/entries.h"
#include "agent/record/frame.h"
#include "safety/dictionary.h"
#include "safety/hash.h"

namespace belay::capture {

template <MemoryPolicy Memory>
class Names {
 public:
  using Id = Result<Dictionary::Id, record::Break>;

  Names(hotspot::Reader<Memory>& read, const hotspot::Layout& layout, const Dictionary& dictionary,
        const Pin& pin)
      : read_(read), layout_(layout), dictionary_(dictionary), pin_(pin) {}

  // Zero unless of_method has named it before.
  [[gnu::flatten]] Dictionary::Id of_known_method(Address method) {
    hotspot::MethodNames names;
    if (!hotspot::read_method_names(read_, layout_, method, names)) return 0;
    const Dictionary::Key key = hotspot::method_identity(read_, layout_, names);
    return read_.failed() ? 0 : dictionary_.find_or_zero(pin_, key);
  }

  [[gnu::noinline]] Id of_method(Address method) {
    const auto names = hotspot::method_names(read_, layout_, method);
    if (!names) return record::Break::kBadMethod;
    const Dictionary::Key key = hotspot::method_identity(read_, layout_, *names);
    if (read_.failed()) return record::Break::kUnreadable;
    const auto found = dictionary_.find(pin_, key);
    return found ? *found : add_method(key, method, *names);
  }

  // Text in the JVM's memory.
  [[gnu::noinline]] Id of_text(hotspot::Text text) {
    const Dictionary::Key key = {kTextKey, hotspot::hash_text(read_, 0, text), text.size};
    if (read_.failed()) return record::Break::kUnreadable;
    return intern(key, text.size, [&](std::span<std::byte> value) {
      append(value, text);
      return hotspot::hash_text(read_, 0, text) == key[1];
    });
  }

  Id of_text(std::string_view text) {
    uint64_t hash = 0;
    for (size_t at = 0; at < text.size(); at += sizeof(uint64_t)) {
      uint64_t word = 0;
      std::memcpy(&word, text.data() + at, std::min(sizeof word, text.size() - at));
      hash = hash_word(hash, word);
    }
    return intern({kOwnTextKey, hash, text.size()}, text.size(), [&](std::span<std::byte> value) {
      append(value, text.data(), text.size());
      return true;
    });
  }

  Id of_module(const native::Module& module) {
    return of_image(module, module.inode, module.path.size(), [&](std::span<std::byte> value) {
      append(value, module.path.data(), module.path.size());
    });
  }

  // For a library that only the loader's list knows, with its path in the loader's memory.
  Id of_image(const native::Image& image, AddressRange path) {
    const hotspot::Text text{path.begin, static_cast<uint16_t>(path.size())};
    return of_image(image, 0, text.size, [&](std::span<std::byte> value) { append(value, text); });
  }

 private:
  // A method's key starts with an address, which is none of these.
  enum : uint8_t { kTextKey = 1, kOwnTextKey, kModuleKey };

  // fill(value) says whether its source was the same after the copy as before. Another thread's stack may
  // change as we read it, and a wrong entry would outlive the sample.
  template <typename Fill>
  Id intern(const Dictionary::Key& key, size_t size, Fill fill) {
    if (const auto found = dictionary_.find(pin_, key)) return *found;
    const auto draft = dictionary_.draft(pin_, key, size);
    if (!draft) return record::Break::kNamesFull;
    if (!fill(draft->value) || read_.failed()) return record::Break::kUnreadable;
    const auto id = dictionary_.publish(pin_, key, draft->id);
    return id ? Id(*id) : record::Break::kNamesFull;
  }

  template <typename AppendPath>
  [[gnu::noinline]] Id of_image(const native::Image& image, uint64_t inode, size_t path_size,
                                AppendPath append_path) {
    const size_t size = sizeof(record::ModuleEntry) + path_size;
    return intern({kModuleKey, image.identity, inode}, size, [&](std::span<std::byte> value) {
      record::ModuleEntry entry{.load_bias = image.load_bias,
                                .header = image.header.value(),
                                .inode = inode,
                                .build_id_size = image.build_id_size,
                                .build_id = image.build_id};
      const record::HeadProof head{image.head_hash, image.head_size};
      if (image.build_id_size == 0) std::memcpy(entry.build_id.data(), &head, sizeof head);
      append(value, &entry, sizeof entry);
      append_path(value);
      return true;
    });
  }

  [[gnu::noinline]] Id add_method(const Dictionary::Key& key, Address method,
                                  const hotspot::MethodNames& names) {
    const hotspot::MethodDetails details = hotspot::method_details(read_, layout_, method, names);
    const auto for_each_line = [&](auto visit) {
      hotspot::for_each_line(read_, details.line_table, layout_.excluded_bytes(), visit);
    };
    record::MethodEntry entry{.class_size = names.class_name.size,
                              .name_size = names.name.size,
                              .signature_size = names.signature.size,
                              .source_file_size = details.source_file.size,
                              .access_flags = details.access_flags};
    for_each_line([&](uint16_t, uint16_t) { entry.line_count += entry.line_count < UINT16_MAX ? 1 : 0; });
    const size_t size = sizeof entry + (entry.line_count * sizeof(record::LineStart)) + entry.class_size +
                        entry.name_size + entry.signature_size + entry.source_file_size;
    return intern(key, size, [&](std::span<std::byte> value) {
      append(value, &entry, sizeof entry);
      size_t lines_left = entry.line_count;
      for_each_line([&](uint16_t bytecode_index, uint16_t line) {
        if (lines_left == 0) return;
        --lines_left;
        const record::LineStart start{bytecode_index, line};
        append(value, &start, sizeof start);
      });
      for (const hotspot::Text& text : {names.class_name, names.name, names.signature, details.source_file}) {
        append(value, text);
      }
      return lines_left == 0 && hotspot::method_identity(read_, layout_, names) == key;
    });
  }

  static void append(std::span<std::byte>& to, const void* from, size_t size) {
    if (size != 0) std::memcpy(to.data(), from, size);
    to = to.subspan(size);
  }
  void append(std::span<std::byte>& to, hotspot::Text text) {
    if (text.size != 0) read_.copy(text.bytes, to.data(), text.size);
    to = to.subspan(text.size);
  }

  hotspot::Reader<Memory>& read_;
  const hotspot::Layout& layout_;
  const Dictionary& dictionary_;
  const Pin& pin_;
};

}  // namespace belay::capture
