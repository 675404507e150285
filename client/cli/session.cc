#include "client/cli/session.h"

#include <cstdlib>

#include "absl/strings/string_view.h"
#include "client/cli/output/terminal.h"
#include "core/base/data_folder.h"

namespace kdyno {

absl::StatusOr<std::filesystem::path> Session::DataFolder() const {
  return OpenDataFolder(options_.data_folder);
}

std::string Session::NamedCoordinator() const {
  if (!options_.coordinator.empty()) return options_.coordinator;
  return std::string(absl::NullSafeStringView(std::getenv("KDYNO_COORDINATOR")));
}

absl::StatusOr<Connection*> Session::Connect() {
  if (connection_) return connection_.get();
  Connection::Options options = {.address = NamedCoordinator(), .on_notice = Say};
  if (options.address.empty()) {
    KDYNO_ASSIGN_OR_RETURN(options.data_folder, DataFolder());
  }
  KDYNO_ASSIGN_OR_RETURN(connection_, Connection::Open(std::move(options), stop_));
  return connection_.get();
}

}  // namespace kdyno
