// A tuning job as one HTML page, which needs no other file and no script.
#ifndef KDYNO_CLIENT_CLI_OUTPUT_PAGE_H_
#define KDYNO_CLIENT_CLI_OUTPUT_PAGE_H_

#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "client/cli/output/tuned.h"
#include "kdyno/v1/compiler.pb.h"
#include "kdyno/v1/tune.pb.h"

namespace kdyno {

// Gives a record's steps or loops.
using TextSource = absl::FunctionRef<std::string(const v1::Record&, v1::Product)>;

std::string ReportPage(const v1::Tuning& tuning, std::span<const Tuned> tuned, TextSource text_of);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_OUTPUT_PAGE_H_
