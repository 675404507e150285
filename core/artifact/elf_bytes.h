// Reads the parts of an ELF file that may be cut short or made up.
#ifndef KDYNO_CORE_ARTIFACT_ELF_BYTES_H_
#define KDYNO_CORE_ARTIFACT_ELF_BYTES_H_

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace kdyno {

// As much of that range as there is.
inline std::string_view Slice(std::string_view bytes, uint64_t offset, uint64_t size = UINT64_MAX) {
  return bytes.substr(std::min<uint64_t>(offset, bytes.size()), size);
}

// The string that starts there in a table of strings.
inline std::string_view StringIn(std::string_view table, uint64_t offset) {
  const std::string_view rest = Slice(table, offset);
  return rest.substr(0, rest.find('\0'));
}

// All zeros beyond the table's end. The table need not be aligned.
template <typename Record>
Record RecordIn(std::string_view table, uint64_t index) {
  Record record = {};
  if (index < table.size() / sizeof record) {
    std::memcpy(&record, &table[index * sizeof record], sizeof record);
  }
  return record;
}

}  // namespace kdyno

#endif  // KDYNO_CORE_ARTIFACT_ELF_BYTES_H_
