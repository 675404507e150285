#ifndef KDYNO_CORE_ARTIFACT_TAR_ARCHIVE_H_
#define KDYNO_CORE_ARTIFACT_TAR_ARCHIVE_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace kdyno {

// Whether it starts as a tar file does, or a gzip file.
bool LooksLikeTar(std::string_view bytes);

// The contents of its members that are named *.o. Nothing is written to disk. It refuses an
// archive that would expand too far.
absl::StatusOr<std::vector<std::string>> ReadObjectsFromTar(std::string_view bytes);

}  // namespace kdyno

#endif  // KDYNO_CORE_ARTIFACT_TAR_ARCHIVE_H_
