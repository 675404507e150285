#ifndef KDYNO_CLIENT_CLI_INPUTS_SWEEP_H_
#define KDYNO_CLIENT_CLI_INPUTS_SWEEP_H_

#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/build/builder.h"

namespace kdyno {

// What files are called in results. Those of one name keep their folders.
class FileNames {
 public:
  explicit FileNames(std::span<const std::string> files);

  std::string Of(const std::filesystem::path& file) const;

 private:
  std::map<std::filesystem::path, std::set<std::string>> files_by_name_;
};

struct Candidate {
  std::string name;  // "tiled.c TILE=16"
  BuildJob job;
  size_t file_index = 0;
};

struct Sweep {
  // File by file. A source has one for each combination, with the last -D changing fastest. So
  // has device code, whose launch and entry may use them. Any other file has one.
  std::vector<Candidate> candidates;
  // The first value of each -D.
  std::vector<std::string> first_defines;
};

// Refuses more than one batch can hold.
absl::Status CheckCandidateCount(size_t count);

// `defines` are the values of -D: NAME, NAME=V or NAME=V1,V2. A comma inside brackets or quotes
// belongs to its value.
absl::StatusOr<Sweep> ExpandSweep(std::span<const std::string> files,
                                  std::span<const std::string> defines);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_INPUTS_SWEEP_H_
