#ifndef KDYNO_CORE_EXPORT_EXPORT_FOLDER_H_
#define KDYNO_CORE_EXPORT_EXPORT_FOLDER_H_

#include <filesystem>
#include <map>
#include <string>

#include "absl/status/status.h"

namespace kdyno {

// Writes files, by name, into a folder, which it creates if need be. All are written in full before
// any takes its place, and a program that has the old library open keeps that.
absl::Status WriteExport(const std::filesystem::path& folder,
                         const std::map<std::string, std::string>& files);

}  // namespace kdyno

#endif  // KDYNO_CORE_EXPORT_EXPORT_FOLDER_H_
