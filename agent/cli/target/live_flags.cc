#include "agent/cli/target/live_flags.h"

#include <elf.h>
#include <fcntl.h>

#include <algorithm>
#include <array>

namespace belay::cli {
namespace {

// Bounds every walk of a table in the other process.
constexpr uint64_t kMostRows = 8192;

// What cannot be read is zero, which ends every table.
class Memory {
 public:
  explicit Memory(const Process& process) : file_(openat(process.folder(), "mem", O_RDONLY | O_CLOEXEC)) {}

  template <typename T = uint64_t>
  T at(uint64_t address) const {
    T value{};
    return pread(file_.get(), &value, sizeof(T), static_cast<off_t>(address)) > 0 ? value : T{};
  }

  bool holds_text(uint64_t address, std::string_view text) const {
    const auto bytes = at<std::array<char, 64>>(address);
    return std::string_view(bytes.begin(), std::ranges::find(bytes, '\0')) == text;
  }

 private:
  Descriptor file_;
};

// The exported variables of a loaded library. Its file may have been replaced, so only memory is read.
class Exports {
 public:
  Exports(const Memory& memory, uint64_t base) : memory_(memory), base_(base) {
    const auto header = memory.at<Elf64_Ehdr>(base);
    for (uint64_t i = 0; i < header.e_phnum; ++i) {
      const auto segment = memory.at<Elf64_Phdr>(base + header.e_phoff + (i * sizeof(Elf64_Phdr)));
      if (segment.p_type == PT_DYNAMIC) dynamic_ = base + segment.p_vaddr;
    }
  }

  uint64_t value_of(std::string_view name) const {
    uint32_t hash = 5381;
    for (const char c : name) hash = (hash * 33) + static_cast<unsigned char>(c);
    const uint64_t hashes = table(DT_GNU_HASH);
    const auto [bucket_count, first_hashed, filter_words] = memory_.at<std::array<uint32_t, 3>>(hashes);
    if (bucket_count == 0) return 0;
    const uint64_t buckets = hashes + 16 + (uint64_t{filter_words} * 8);
    const uint64_t chains = buckets + (uint64_t{bucket_count} * 4);
    const uint64_t first = memory_.at<uint32_t>(buckets + (uint64_t{hash % bucket_count} * 4));
    for (uint64_t index = first; index >= first_hashed && index < first + kMostRows; ++index) {
      const auto symbol = memory_.at<Elf64_Sym>(table(DT_SYMTAB) + (index * sizeof(Elf64_Sym)));
      if (memory_.holds_text(table(DT_STRTAB) + symbol.st_name, name))
        return memory_.at(base_ + symbol.st_value);
      if ((memory_.at<uint32_t>(chains + ((index - first_hashed) * 4)) & 1) != 0) break;
    }
    return 0;
  }

 private:
  uint64_t table(int64_t tag) const {
    for (uint64_t i = 0; i < kMostRows; ++i) {
      const auto entry = memory_.at<Elf64_Dyn>(dynamic_ + (i * sizeof(Elf64_Dyn)));
      if (entry.d_tag == DT_NULL) break;
      // glibc relocates these in place; musl does not.
      if (entry.d_tag == tag) return entry.d_un.d_ptr + (entry.d_un.d_ptr < base_ ? base_ : 0);
    }
    return 0;
  }

  const Memory& memory_;
  uint64_t base_;
  uint64_t dynamic_ = 0;
};

// One column of the row for the flag type (and one of its fields) in gHotSpotVMStructs or gHotSpotVMTypes.
uint64_t describe_flags(const Memory& memory, const Exports& exports, const std::string& kind,
                        std::string_view field, const std::string& column) {
  const std::string prefix = "gHotSpotVM" + kind;
  const uint64_t stride = exports.value_of(prefix + "EntryArrayStride");
  const uint64_t type_at = exports.value_of(prefix + "EntryTypeNameOffset");
  const uint64_t field_at = exports.value_of(prefix + "EntryFieldNameOffset");
  uint64_t row = exports.value_of(prefix + "s");
  for (uint64_t i = 0; i < kMostRows; ++i, row += stride) {
    const uint64_t type = memory.at(row + type_at);
    if (type == 0) break;
    if ((memory.holds_text(type, "JVMFlag") || memory.holds_text(type, "Flag")) &&
        (field.empty() || memory.holds_text(memory.at(row + field_at), field))) {
      return memory.at(row + exports.value_of(prefix + "Entry" + column + "Offset"));
    }
  }
  return 0;
}

}  // namespace

std::optional<bool> read_live_flag(const Process& jvm, std::string_view name) {
  const std::vector<FileMapping> files = jvm.mapped_files().value_or(std::vector<FileMapping>());
  const auto libjvm = std::ranges::find_if(
      files, [](const FileMapping& file) { return file.offset == 0 && file.path.ends_with("/libjvm.so"); });
  if (libjvm == files.end()) return std::nullopt;
  const Memory memory(jvm);
  const Exports exports(memory, libjvm->range.begin.value());
  const uint64_t count = memory.at(describe_flags(memory, exports, "Struct", "numFlags", "Address"));
  const uint64_t name_at = describe_flags(memory, exports, "Struct", "_name", "Offset");
  const uint64_t value_at = describe_flags(memory, exports, "Struct", "_addr", "Offset");
  const uint64_t size = describe_flags(memory, exports, "Type", "", "Size");
  uint64_t flag = memory.at(describe_flags(memory, exports, "Struct", "flags", "Address"));
  for (uint64_t i = 0; i < std::min(count, kMostRows); ++i, flag += size) {
    if (memory.holds_text(memory.at(flag + name_at), name))
      return memory.at<uint8_t>(memory.at(flag + value_at)) != 0;
  }
  return std::nullopt;
}

}  // namespace belay::cli
