#include "agent/profile/encoding/gzip.h"

#include <libdeflate.h>

namespace belay::profile {
namespace {

// So that memlimit counts it.
void allocate_with_operator_new() {
  libdeflate_set_memory_allocator([](size_t size) { return operator new(size); },
                                  [](void* memory) { operator delete(memory); });
}

}  // namespace

Gzip::Gzip() : compressor_(nullptr, libdeflate_free_compressor) {
  allocate_with_operator_new();
  compressor_.reset(libdeflate_alloc_compressor(1));
}

std::string Gzip::compress(std::string_view bytes) {
  std::string out(libdeflate_gzip_compress_bound(compressor_.get(), bytes.size()), '\0');
  out.resize(libdeflate_gzip_compress(compressor_.get(), bytes.data(), bytes.size(), out.data(), out.size()));
  return out;
}

std::optional<std::string> Gzip::decompress(std::string_view member, size_t size) {
  allocate_with_operator_new();
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  std::string out(size, '\0');
  const libdeflate_result result =
      libdeflate_gzip_decompress(decompressor.get(), member.data(), member.size(), out.data(), size, nullptr);
  return result == LIBDEFLATE_SUCCESS ? std::optional(std::move(out)) : std::nullopt;
}

}  // namespace belay::profile
