// For tests.
#ifndef KDYNO_SERVER_TUNING_TEST_RECORDS_H_
#define KDYNO_SERVER_TUNING_TEST_RECORDS_H_

#include <string>

#include "core/base/digest.h"
#include "core/target/target.h"
#include "kdyno/v1/tuning.pb.h"

namespace kdyno {

inline constexpr char kTestWorkload[] = "matmul:m=8,n=8,k=8";
inline constexpr char kTestTarget[] = "llvm -mtriple=x86_64-linux-gnu -mcpu=haswell -num-cores=1";

// A valid record of the plain loops, on the model "model".
inline v1::Record TestRecord(const std::string& program, double time_s) {
  v1::Record record;
  record.set_version(1);
  record.mutable_workload()->set_spelling(kTestWorkload);
  record.set_target(Target::Parse(kTestTarget)->ToJson());
  record.set_device_model("model");
  record.mutable_trace()->set_version(1);
  record.set_program(DigestOf(program));
  record.set_status(v1::STATUS_OK);
  record.set_time_s(time_s);
  record.set_checked(true);
  return record;
}

}  // namespace kdyno

#endif  // KDYNO_SERVER_TUNING_TEST_RECORDS_H_
