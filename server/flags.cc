#include "server/flags.h"

#include <algorithm>
#include <string_view>

#include "CLI/CLI.hpp"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/log_format_flag.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

using Action = CoordinatorFlags::Action;

// Those with a syntax of their own.
struct Texts {
  std::string listen = "127.0.0.1:50051";
  std::optional<std::string> web;
  std::string keep_size = "20G";
  std::string max_artifact = "4G";
  std::string queue_timeout = "30s";
};

void AddServeFlags(CLI::App& app, CoordinatorFlags& flags, Texts& texts) {
  app.description("Runs a coordinator, which queues kernels for the workers that dial it.");
  app.add_option("--listen,--coordinator", texts.listen,
                 "Port 0 picks a free one. Beyond loopback it needs `kdyno init` first")
      ->type_name("HOST:PORT")
      ->take_last()
      ->default_str(texts.listen);
  app.add_option("--web", texts.web, "Also serve the web page, /metrics and /healthz here")
      ->type_name("HOST:PORT");
  app.add_option("--tls", flags.tls,
                 "A folder with tls.crt and tls.key. Default: tls in the data folder")
      ->type_name("DIR");
  app.add_option("--tokens", flags.tokens,
                 "A folder whose files admin, worker and monitor hold tokens of those roles")
      ->type_name("DIR");
  app.add_flag("--allow-insecure", flags.allow_insecure,
               "Listen beyond loopback without TLS or without tokens");
  app.add_option("--keep-days", flags.keep_days, "How long results and unused artifacts stay")
      ->option_text("DAYS [30]")
      ->check(CLI::Range(0.0, 1e6));
  app.add_option("--keep-size", texts.keep_size, "The space for results, and again for artifacts")
      ->type_name("BYTES")
      ->default_str(texts.keep_size);
  app.add_option("--max-artifact", texts.max_artifact, "The largest kernel, library or tensor")
      ->type_name("BYTES")
      ->default_str(texts.max_artifact);
  app.add_option("--max-rate", flags.max_rate, "Calls a second, for each user")
      ->option_text("N [500]")
      ->check(CLI::Range(0.1, 1e9));
  app.add_option("--queue-timeout", texts.queue_timeout,
                 "How long work waits while no worker matches, unless its user gives a time")
      ->type_name("TIME")
      ->take_last()
      ->default_str(texts.queue_timeout);
  AddLogFormatFlag(app, flags.log_format);
  app.add_flag("--embedded", flags.embedded)->group("");
  app.footer("Example:\n  kdyno serve --listen 127.0.0.1:50051 --web 127.0.0.1:8080");
}

void AddInitFlags(CLI::App& app, CoordinatorFlags& flags) {
  app.description(
      "Makes a coordinator's certificate and its first tokens. Run it again to change the hosts.");
  app.add_option("--host", flags.hosts,
                 "A name or an address by which others reach this machine; repeat it for more")
      ->type_name("HOST")
      ->allow_extra_args(false);
  app.footer("Example:\n  kdyno init --host farm.example.org");
}

void AddBackupFlags(CLI::App& app, CoordinatorFlags& flags) {
  app.description(
      "Copies a data folder, also while its coordinator runs. To restore, serve the copy.");
  app.add_option("DIR", flags.destination, "A new folder")->required();
  app.footer("Example:\n  kdyno backup monday");
}

absl::Status ParseSize(std::string_view flag, const std::string& text, int64_t& bytes) {
  const absl::StatusOr<int64_t> parsed = ParseBytes(text);
  bytes = parsed.value_or(0);
  return WithContext(parsed.status(), flag);
}

}  // namespace

std::string CommandOf(const std::vector<std::string>& arguments) {
  const bool is_named = !arguments.empty() && (arguments[0] == "init" || arguments[0] == "backup");
  return "kdyno " + (is_named ? arguments[0] : "serve");
}

absl::StatusOr<CoordinatorFlags> ParseCoordinatorFlags(std::vector<std::string> arguments) {
  const std::string command = CommandOf(arguments);
  CoordinatorFlags flags = {.action = command == "kdyno init"     ? Action::kInit
                                      : command == "kdyno backup" ? Action::kBackUp
                                                                  : Action::kServe};
  Texts texts;
  CLI::App app("", command);
  app.get_formatter()->enable_footer_formatting(false);
  if (flags.action == Action::kServe) AddServeFlags(app, flags, texts);
  if (flags.action == Action::kInit) AddInitFlags(app, flags);
  if (flags.action == Action::kBackUp) AddBackupFlags(app, flags);
  app.add_option("--data", flags.data,
                 "Where jobs and results are kept. Default: $KDYNO_DATA, else ~/.local/share/kdyno")
      ->type_name("DIR");
  app.add_flag("--json", flags.json, "Print JSON");

  std::ranges::reverse(arguments);  // As CLI11 takes them.
  if (flags.action != Action::kServe) arguments.pop_back();
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return CoordinatorFlags{.help = app.help()};
  } catch (const CLI::ParseError& error) {
    // Some of CLI11's messages begin with the program's name, which the caller adds to all.
    const std::string_view cause = absl::StripPrefix(error.what(), command + ": ");
    return absl::InvalidArgumentError(absl::StrCat(cause, "; see `", command, " --help`"));
  }

  const absl::StatusOr<ListenAddress> address = ListenAddress::Parse(texts.listen);
  if (!address.ok()) return WithContext(address.status(), "--listen");
  flags.listen = *address;
  if (texts.web) {
    const absl::StatusOr<ListenAddress> web = ListenAddress::Parse(*texts.web);
    if (!web.ok()) return WithContext(web.status(), "--web");
    flags.web = *web;
  }
  KDYNO_RETURN_IF_ERROR(ParseSize("--keep-size", texts.keep_size, flags.keep_bytes));
  KDYNO_RETURN_IF_ERROR(ParseSize("--max-artifact", texts.max_artifact, flags.max_artifact_bytes));
  KDYNO_ASSIGN_OR_RETURN(flags.queue_timeout_s,
                         ParseSeconds("--queue-timeout", texts.queue_timeout));
  return flags;
}

}  // namespace kdyno
