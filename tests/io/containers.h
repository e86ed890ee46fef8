// Wraps bytes in each container format, so that tests and fuzzers can reach the parser inside.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace wick::testing {

inline std::string little_endian(uint64_t value, size_t bytes) {
  return {reinterpret_cast<const char*>(&value), bytes};
}

inline std::string safetensors_of(const std::string& header, const std::string& data = "") {
  return little_endian(header.size(), 8) + header + data;
}

struct ZipEntry {
  std::string name, data;
  /// What the headers say, whatever `data` is.
  uint16_t method = 0;
  std::optional<uint32_t> size = std::nullopt;
};

inline std::string zip_of(const std::vector<ZipEntry>& entries) {
  std::string body, directory;
  for (const auto& [name, data, method, size] : entries) {
    uint32_t crc = ~0U;
    for (const char byte : data) {
      crc ^= static_cast<uint8_t>(byte);
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (0xedb88320 & -(crc & 1));
    }
    const std::string common = little_endian(20, 4) + little_endian(method, 6) + little_endian(~crc, 4) +
                               little_endian(data.size(), 4) + little_endian(size.value_or(data.size()), 4) +
                               little_endian(name.size(), 4);
    directory.append("PK\1\2\24\3").append(common).append(10, '\0').append(little_endian(body.size(), 4)).append(name);
    body.append("PK\3\4").append(common).append(name).append(data);
  }
  const std::string count = little_endian(entries.size(), 2);
  return body + directory + "PK\5\6" + little_endian(0, 4) + count + count + little_endian(directory.size(), 4) +
         little_endian(body.size(), 6);
}

/// A PyTorch checkpoint whose storages "0", "1" and "2" have 24, 8 and 8 bytes.
inline std::string checkpoint_of(const std::string& pickle) {
  return zip_of({{"x/data.pkl", pickle},
                 {"x/data/0", std::string(24, '\1')},
                 {"x/data/1", std::string(8, '\2')},
                 {"x/data/2", std::string(8, '\3')}});
}

}  // namespace wick::testing
