#include "core/target/target.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/input_file.h"
#include "core/base/near_miss.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/target/flag_spelling.h"
#include "core/target/json.h"
#include "core/target/tags.h"

namespace kdyno {
namespace {

// Also bounds the recursion through hosts that are spelled as strings.
constexpr size_t kMaxBytes = 16 << 10;
constexpr int kMaxHosts = 4;
constexpr std::string_view kListTags = "`kdyno targets` lists the tags";

StringList TagNames() {
  StringList names;
  for (const auto& [name, options] : TargetTags()) names.push_back(name);
  return names;
}

// Adds the options of the tag, where `options` does not override them.
absl::Status ExpandTag(TargetOptions& options) {
  const std::string* given = FindOption<std::string>(options, "tag");
  if (given == nullptr || given->empty()) return absl::OkStatus();
  const std::string name = absl::AsciiStrToLower(*given);
  const auto tag = TargetTags().find(name);
  if (tag == TargetTags().end()) {
    // TVM exports a target in full, under a tag that may be the user's own.
    if (options.contains("kind") && options.contains("keys")) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("unknown tag '", name, "': ", Suggest(name, TagNames(), kListTags)));
  }
  options["tag"] = name;
  options.insert(tag->second.begin(), tag->second.end());
  const auto kind = OptionOrZero<std::string>(tag->second, "kind");
  if (absl::AsciiStrToLower(OptionOrZero<std::string>(options, "kind")) != kind) {
    return absl::InvalidArgumentError(
        absl::StrCat("the tag '", name, "' is of kind ", kind, ": leave 'kind' out"));
  }
  return absl::OkStatus();
}

absl::StatusOr<const TargetKind*> TakeKind(TargetOptions& options) {
  const std::string name = absl::AsciiStrToLower(OptionOrZero<std::string>(options, "kind"));
  options.erase("kind");
  if (const TargetKind* kind = FindTargetKind(name)) return kind;

  StringList names;
  for (const TargetKind* kind : TargetKinds()) names.push_back(kind->name);
  const std::string choices =
      absl::StrCat("the kinds are ", absl::StrJoin(names, ", "), ", and ", kListTags);
  if (name.empty()) return absl::InvalidArgumentError("it names no kind and no tag: " + choices);
  for (std::string& tag : TagNames()) names.push_back(std::move(tag));
  return absl::InvalidArgumentError(
      absl::StrCat("unknown kind '", name, "': ", Suggest(name, names, choices)));
}

// Whether `value` has the type, after the conversions that lose nothing.
bool Conform(OptionType type, OptionValue& value) {
  const auto* number = std::get_if<int64_t>(&value);
  switch (type) {
    case OptionType::kBool:
      if (number && (*number == 0 || *number == 1)) value = *number == 1;
      return std::holds_alternative<bool>(value);
    case OptionType::kNatural:
      return number && *number >= 0;
    case OptionType::kCount:
      return number && *number >= 1;
    case OptionType::kString:
      return std::holds_alternative<std::string>(value);
    case OptionType::kList:
      if (const auto* text = std::get_if<std::string>(&value)) {
        value = StringList(absl::StrSplit(*text, ',', absl::SkipEmpty()));
      }
      return std::holds_alternative<StringList>(value);
  }
  return false;
}

absl::Status CheckOption(const TargetKind& kind, const std::string& name, OptionValue& value) {
  const OptionSpec* spec = FindOptionSpec(kind, name);
  if (spec == nullptr && !name.starts_with("feature.")) {
    StringList names;
    for (const OptionSpec& known : kind.options) names.push_back(known.name);
    return absl::InvalidArgumentError(
        absl::StrCat(kind.name, " has no option '", name,
                     "': ", Suggest(name, names, "it takes " + absl::StrJoin(names, ", "))));
  }
  // JSON's readers keep numbers in doubles, so a larger one would not be read back.
  constexpr int64_t kLimit = int64_t{1} << 53;
  if (const auto* number = std::get_if<int64_t>(&value);
      number && (*number >= kLimit || *number <= -kLimit)) {
    return absl::InvalidArgumentError(absl::StrCat("'", name, "' must be below 2^53"));
  }
  if (spec == nullptr || Conform(spec->type, value)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "'", name, "' must be ", OptionTypeName(spec->type), ", not ", ValueToJson(value)));
}

void ApplyDefaults(const TargetKind& kind, TargetOptions& options) {
  // TVM writes an option that is not set as an empty one.
  std::erase_if(options, [](const auto& option) {
    return option.second == OptionValue(std::string()) ||
           option.second == OptionValue(StringList());
  });
  for (const OptionSpec& spec : kind.options) {
    if (spec.default_value) options.emplace(spec.name, *spec.default_value);
  }

  StringList keys;
  const auto add = [&](const StringList& more) {
    for (const std::string& key : more) {
      if (!key.empty() && std::ranges::find(keys, key) == keys.end()) keys.push_back(key);
    }
  };
  add(OptionOrZero<StringList>(options, "keys"));
  const bool keys_given = !keys.empty();
  add({OptionOrZero<std::string>(options, "device")});
  if (!keys_given) add(kind.default_keys);
  options["keys"] = std::move(keys);
}

// Options' names are in lower case, up to the dot of `feature.*`. So are LLVM's triples and
// features.
absl::StatusOr<TargetOptions> InLowerCase(TargetOptions given) {
  TargetOptions options;
  for (auto& [spelled, value] : given) {
    const size_t dot = std::min(spelled.find('.'), spelled.size());
    const std::string name = absl::AsciiStrToLower(spelled.substr(0, dot)) + spelled.substr(dot);
    if (name == "mtriple" || name == "mattr") {
      if (auto* text = std::get_if<std::string>(&value)) absl::AsciiStrToLower(text);
      if (auto* list = std::get_if<StringList>(&value)) {
        for (std::string& text : *list) absl::AsciiStrToLower(&text);
      }
    }
    if (!options.emplace(name, std::move(value)).second) {
      return absl::InvalidArgumentError(absl::StrCat("'", name, "' is given twice: keep one"));
    }
  }
  return options;
}

absl::Status CheckLength(std::string_view text) {
  if (text.size() <= kMaxBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("it takes ", text.size(), " bytes, and the limit is ", FormatBytes(kMaxBytes)));
}

absl::StatusOr<Target> ParseText(std::string_view text) {
  KDYNO_RETURN_IF_ERROR(CheckLength(text));
  if (ToValidUtf8(text) != text) return absl::InvalidArgumentError("it is not UTF-8");
  const std::string plain = PlainText(std::string(text));
  text = absl::StripAsciiWhitespace(plain);
  KDYNO_ASSIGN_OR_RETURN(TargetOptions options,
                         text.starts_with('{') ? OptionsFromJson(text) : OptionsFromFlags(text));
  KDYNO_ASSIGN_OR_RETURN(options, InLowerCase(std::move(options)));
  return Target::Create(std::move(options));
}

template <typename T>
std::optional<T> Get(const TargetOptions& options, std::string_view name) {
  const T* value = FindOption<T>(options, name);
  return value ? std::optional<T>(*value) : std::nullopt;
}

}  // namespace

absl::StatusOr<Target> Target::Parse(std::string_view text) {
  absl::StatusOr<Target> target = ParseText(text);
  if (target.ok()) return target;
  return WithContext(target.status(), "bad target");
}

absl::StatusOr<Target> Target::Create(TargetOptions options) {
  KDYNO_RETURN_IF_ERROR(ExpandTag(options));
  KDYNO_ASSIGN_OR_RETURN(const TargetKind* kind, TakeKind(options));
  if (kind->parser) KDYNO_RETURN_IF_ERROR(kind->parser(options));
  for (auto& [name, value] : options) KDYNO_RETURN_IF_ERROR(CheckOption(*kind, name, value));
  ApplyDefaults(*kind, options);
  if (kind->preprocessor) KDYNO_RETURN_IF_ERROR(kind->preprocessor(options));

  std::shared_ptr<const Target> host;
  if (const auto spelling = options.extract("host")) {
    absl::StatusOr<Target> parsed = ParseText(std::get<std::string>(spelling.mapped()));
    if (!parsed.ok()) return WithContext(parsed.status(), "in its host");
    int depth = 0;
    for (const Target* inner = &*parsed; inner != nullptr; inner = inner->host()) ++depth;
    if (depth > kMaxHosts) {
      return absl::InvalidArgumentError(
          absl::StrCat("its hosts are nested over ", kMaxHosts, " deep: keep the outermost"));
    }
    host = std::make_shared<const Target>(*std::move(parsed));
  }
  Target target(*kind, std::move(options), std::move(host));
  // Parse must be able to read it back.
  KDYNO_RETURN_IF_ERROR(CheckLength(target.json_));
  return target;
}

Target::Target(const TargetKind& kind, TargetOptions options, std::shared_ptr<const Target> host)
    : kind_(&kind),
      options_(std::move(options)),
      host_(std::move(host)),
      json_(R"({"kind":)" + ValueToJson(kind.name)) {
  for (const auto& [name, value] : options_) {
    absl::StrAppend(&json_, ",", ValueToJson(name), ":", ValueToJson(value));
  }
  if (host_) absl::StrAppend(&json_, R"(,"host":)", host_->json_);
  json_ += '}';
}

std::optional<bool> Target::GetBool(std::string_view name) const {
  return Get<bool>(options_, name);
}

std::optional<int64_t> Target::GetInt(std::string_view name) const {
  return Get<int64_t>(options_, name);
}

std::optional<std::string> Target::GetString(std::string_view name) const {
  return Get<std::string>(options_, name);
}

std::vector<std::string> Target::GetList(std::string_view name) const {
  return OptionOrZero<StringList>(options_, name);
}

}  // namespace kdyno
