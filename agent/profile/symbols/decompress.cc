#include "agent/profile/symbols/decompress.h"

#include <libdeflate.h>
#include <lzma.h>

#include <array>
#include <memory>

// liblzma's own checksums choose their code in a static constructor, which libbelay.so may not have. With
// these defined, the linker leaves them out.
extern "C" uint32_t lzma_crc32(const uint8_t* buf, size_t size, uint32_t crc) noexcept {
  return libdeflate_crc32(crc, buf, size);
}

extern "C" uint64_t lzma_crc64(const uint8_t* buf, size_t size, uint64_t crc) noexcept {
  static constexpr auto kTable = [] {
    constexpr uint64_t kPolynomial = 0xc96c5795d7870f42;
    std::array<uint64_t, 256> table{};
    for (size_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) table[byte] = (table[byte] >> 1) ^ ((table[byte] & 1) * kPolynomial);
    }
    return table;
  }();
  crc = ~crc;
  for (size_t i = 0; i < size; ++i) crc = kTable[(crc ^ buf[i]) & 0xff] ^ (crc >> 8);
  return ~crc;
}

namespace belay::profile {

std::string decompress_zlib(std::string_view stream, size_t size) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  std::string out(size, '\0');
  const bool whole =
      decompressor && libdeflate_zlib_decompress(decompressor.get(), stream.data(), stream.size(), out.data(),
                                                 size, nullptr) == LIBDEFLATE_SUCCESS;
  return whole ? std::move(out) : std::string();
}

std::string decompress_xz(std::string_view stream, size_t most) {
  // That of `xz -9`. It is only address space: the decoder touches no more of it than it puts out.
  constexpr uint64_t kLargestDictionary = 65 << 20;
  constexpr size_t kUsualRatio = 6;
  const auto* in = reinterpret_cast<const uint8_t*>(stream.data());
  for (size_t size = std::min(most, (stream.size() + 1) * kUsualRatio);; size = std::min(most, size * 2)) {
    std::string out(size, '\0');
    uint64_t limit = kLargestDictionary;
    size_t taken = 0;
    size_t given = 0;
    const lzma_ret result = lzma_stream_buffer_decode(&limit, 0, nullptr, in, &taken, stream.size(),
                                                      reinterpret_cast<uint8_t*>(out.data()), &given, size);
    out.resize(given);
    if (result == LZMA_OK) return out;
    if (result != LZMA_BUF_ERROR || size == most) return {};
  }
}

}  // namespace belay::profile
