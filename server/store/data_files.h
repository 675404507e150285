// The data folder's databases, as a whole.
#ifndef KDYNO_SERVER_STORE_DATA_FILES_H_
#define KDYNO_SERVER_STORE_DATA_FILES_H_

#include <filesystem>

#include "absl/status/status.h"

namespace kdyno {

// Call it before any store is opened, so that a newer folder is refused with no file changed.
absl::Status CheckFormats(const std::filesystem::path& data_folder);

// Makes a new data folder with all that was acknowledged before the call, also while a coordinator
// runs. `destination` appears only once it is whole and synced.
absl::Status BackUp(const std::filesystem::path& data_folder,
                    const std::filesystem::path& destination);

}  // namespace kdyno

#endif  // KDYNO_SERVER_STORE_DATA_FILES_H_
