#include "core/schedule/stored/stored_trace.h"

#include <vector>

#include "absl/functional/overload.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/input_file.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "google/protobuf/json/json.h"
#include "google/protobuf/struct.pb.h"
#include "kdyno/v1/trace.pb.h"

namespace kdyno {
namespace {

namespace json = google::protobuf::json;

constexpr int kVersion = 1;
constexpr FileLimit kFileLimit = {4 << 20, "a schedule"};

absl::Status RefuseIfNewer(double version) {
  if (version <= kVersion) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the trace has version ", version,
                                                 ", and this kdyno reads up to ", kVersion,
                                                 ": upgrade it"));
}

// 0 if it has none. Another version may have fields that this one's Trace refuses.
double VersionOf(std::string_view text) {
  google::protobuf::Struct object;
  if (!json::JsonStringToMessage(text, &object).ok()) return 0;
  return (*object.mutable_fields())["version"].number_value();
}

absl::StatusOr<std::vector<Operand>> FromMessages(
    const google::protobuf::RepeatedPtrField<v1::Operand>& messages) {
  std::vector<Operand> operands;
  for (const v1::Operand& message : messages) {
    switch (message.kind_case()) {
      case v1::Operand::kNumber:
        operands.emplace_back(message.number());
        break;
      case v1::Operand::kName:
        operands.emplace_back(message.name());
        break;
      case v1::Operand::kSampled:
        operands.emplace_back(Sampled{message.sampled()});
        break;
      case v1::Operand::KIND_NOT_SET:
        return absl::InvalidArgumentError("an operand has none of number, name and sampled");
    }
  }
  return operands;
}

absl::StatusOr<Step> FromMessage(const v1::Step& message) {
  if (message.primitive().empty()) return absl::InvalidArgumentError("it names no primitive");
  Step step{.primitive = absl::AsciiStrToLower(message.primitive())};
  KDYNO_ASSIGN_OR_RETURN(step.operands, FromMessages(message.operands()));
  KDYNO_ASSIGN_OR_RETURN(step.decision, FromMessages(message.decision()));
  return step;
}

}  // namespace

v1::Operand ToMessage(const Operand& operand) {
  v1::Operand message;
  std::visit(absl::Overload{[&](int64_t number) { message.set_number(number); },
                            [&](const std::string& name) { message.set_name(ToValidUtf8(name)); },
                            [&](Sampled sampled) { message.set_sampled(sampled.position); }},
             operand);
  return message;
}

v1::Trace ToMessage(const Trace& trace) {
  v1::Trace message;
  message.set_version(kVersion);
  for (const Step& step : trace) {
    v1::Step& stored = *message.add_steps();
    stored.set_primitive(ToValidUtf8(step.primitive));
    for (const Operand& operand : step.operands) *stored.add_operands() = ToMessage(operand);
    for (const Operand& operand : step.decision) *stored.add_decision() = ToMessage(operand);
  }
  return message;
}

absl::StatusOr<Trace> FromMessage(const v1::Trace& message) {
  if (message.version() < 1) return absl::InvalidArgumentError("not a trace: it has no version");
  KDYNO_RETURN_IF_ERROR(RefuseIfNewer(message.version()));
  Trace trace;
  for (const v1::Step& stored : message.steps()) {
    absl::StatusOr<Step> step = FromMessage(stored);
    if (!step.ok()) return WithContext(step.status(), absl::StrCat("step ", trace.size() + 1));
    trace.push_back(*std::move(step));
  }
  return trace;
}

std::string TraceToJson(const Trace& trace) {
  const v1::Trace message = ToMessage(trace);
  std::string text = absl::StrCat(R"({"version":)", message.version(), R"(,"steps":[)");
  std::string_view separator = "\n";
  for (const v1::Step& step : message.steps()) {
    std::string line;
    // Only invalid UTF-8 fails.
    json::MessageToJsonString(step, &line, {.unquote_int64_if_possible = true}).IgnoreError();
    absl::StrAppend(&text, separator, line);
    separator = ",\n";
  }
  return text + "\n]}\n";
}

absl::StatusOr<Trace> TraceFromJson(std::string_view text) {
  const std::string plain = PlainText(std::string(text));
  v1::Trace message;
  const absl::Status parsed = json::JsonStringToMessage(plain, &message);
  if (parsed.ok()) return FromMessage(message);
  KDYNO_RETURN_IF_ERROR(RefuseIfNewer(VersionOf(plain)));
  std::string reason = ToValidUtf8(parsed.message());
  absl::RemoveExtraAsciiWhitespace(&reason);  // Protobuf varies its spaces on purpose.
  return absl::InvalidArgumentError(absl::StrCat("not a trace: ", reason));
}

absl::StatusOr<Trace> ReadTrace(const std::filesystem::path& path) {
  KDYNO_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path, kFileLimit));
  absl::StatusOr<Trace> trace = TraceFromJson(text);
  if (!trace.ok()) return WithContext(trace.status(), path.string());
  return trace;
}

}  // namespace kdyno
