#ifndef KDYNO_CORE_RUNNER_FIXTURE_H_
#define KDYNO_CORE_RUNNER_FIXTURE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runner/reference.h"
#include "core/runner/runner.h"
#include "core/runner/tensor_spec.h"

namespace kdyno {

// The values for one call, and what must come of them.
struct InputSet {
  TensorValues inputs;
  Expectations expected;
};

// What candidates with equal arguments and checks are fed, and held to.
struct Fixture {
  enum class Judge : uint8_t {
    kNobody,
    kExpectations,  // Every set has them.
    kPeers,         // They vote on the outputs of the only opening.
  };

  Judge judge = Judge::kNobody;
  // For a kernel's first, untimed calls: values that expose faults but could distort a time.
  std::vector<InputSet> openings;
  // Later calls take these in turn. Never empty.
  std::vector<InputSet> sets;
  // What weakens the check, for the result's message.
  std::string caveat;
  // How much arithmetic a call does, where an op tells. Otherwise 0.
  double operations = 0;

  int64_t MemoryBytes() const;
};

using ArtifactReader = std::function<absl::StatusOr<Bytes>(const std::string& digest)>;

// Equal for inputs that can share a Fixture and the memory of its tensors.
std::string FixtureKey(const RunnerInput& input);

// About the most memory that building it takes, for an input with a reference.
int64_t BytesToBuildFixture(const RunnerInput& input);

// For an input that is not checked against an op: op_fixture.h has those. `reference` is called
// only if the input has one. The values are the same on every machine.
absl::StatusOr<Fixture> BuildFixture(const RunnerInput& input, const ArtifactReader& read,
                                     const ReferenceFunction& reference);

}  // namespace kdyno

#endif  // KDYNO_CORE_RUNNER_FIXTURE_H_
