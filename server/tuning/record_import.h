#ifndef KDYNO_SERVER_TUNING_RECORD_IMPORT_H_
#define KDYNO_SERVER_TUNING_RECORD_IMPORT_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/op/workload.h"
#include "kdyno/v1/tune.pb.h"
#include "server/store/tuning_store.h"

namespace kdyno {

// Checks records one by one, and then stores them all at once. Not thread-safe.
class RecordImport {
 public:
  // An error starts with the record's position, and ends the import.
  absl::Status Add(v1::Record record);

  absl::StatusOr<v1::ImportRecordsResponse> Commit(TuningStore& store,
                                                   const std::string& owner = "") const;

 private:
  absl::Status Canonicalize(v1::Record& record);

  std::vector<std::string> serialized_;
  size_t bytes_ = 0;
  std::optional<Workload> last_workload_;  // The next record most likely has it too.
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_TUNING_RECORD_IMPORT_H_
