// Finished futures, for scripts and for people.
#ifndef KDYNO_CLIENT_CLI_OUTPUT_REPORT_H_
#define KDYNO_CLIENT_CLI_OUTPUT_REPORT_H_

#include <span>
#include <string>

#include "client/cli/output/json.h"
#include "kdyno/v1/runner.pb.h"

namespace kdyno {

// "88.7", or "-" for an op that does no arithmetic.
std::string GflopsText(double gflops);

JsonObject ResultJson(const v1::RunnerFuture& future);
JsonObject ComparisonJson(const v1::RunnerFuture& a, const v1::RunnerFuture& b);

// A table of those that are ok, fastest first, and then the others with their causes.
std::string ResultsText(std::span<const v1::RunnerFuture> futures);

// The verdict as a line, or nothing if there is none.
std::string VerdictText(const v1::RunnerFuture& a, const v1::RunnerFuture& b);

// Adds `simulated`, and the counts if there are any.
void AddSimulation(const v1::Simulation& simulation, JsonObject& json);

// A line that says what a simulator's times are.
std::string SimulationNote(const v1::Simulation& simulation);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_OUTPUT_REPORT_H_
