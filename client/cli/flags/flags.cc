#include "client/cli/flags/flags.h"

#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/functional/overload.h"
#include "absl/strings/str_cat.h"
#include "client/cli/flags/program_grammar.h"
#include "core/base/version.h"

namespace kdyno {
namespace {

using Specs = std::map<const CLI::App*, const CommandSpec*>;

// `catch_up` stores the operands so far, which CLI11 would store only at the end.
void Declare(const Flag& flag, const std::string& heading, CLI::App& app,
             const std::function<void()>& catch_up) {
  CLI::Option* const option = std::visit(
      absl::Overload{
          [&](bool* value) { return app.add_flag(flag.names, *value, flag.help); },
          [&](auto* value) { return app.add_option(flag.names, *value, flag.help); },
          [&](const Repeated& take) {
            const Repeated in_order = [=](const std::string& value) {
              catch_up();
              take(value);
            };
            return app.add_option_function(flag.names, in_order, flag.help)->trigger_on_parse();
          }},
      flag.sink);
  option->option_text(flag.placeholder.empty() ? " " : flag.placeholder)->group(heading);
  for (const std::string& other : flag.excludes) option->excludes(other);
  for (const std::string& other : flag.needs) option->needs(other);
}

void Declare(const CommandSpec& spec, CLI::App& app, Options& options, Specs& specs) {
  specs[&app] = &spec;
  app.footer(spec.footer);
  const Operand& operand = spec.operand;
  std::function<void()> catch_up = [] {};
  if (operand.kind == Operand::kPassedOn) {
    app.prefix_command()->set_help_flag();
  } else if (operand.kind == Operand::kVerbatim) {
    app.allow_extras()
        ->usage(absl::StrCat("kdyno ", spec.name, " [OPTIONS] ", operand.placeholder))
        ->footer(absl::StrCat(operand.placeholder, ": ", operand.help, ".\n\n", spec.footer));
  } else if (operand.kind != Operand::kNone) {
    const CLI::Option* const given =
        app.add_option(operand.placeholder, options.operands, operand.help)->option_text("...");
    catch_up = [given, &options] { options.operands = given->results(); };
  }
  for (const FlagGroup& group : spec.groups) {
    for (const Flag& flag : group.flags) Declare(flag, group.heading, app, catch_up);
  }
  if (!spec.commands.empty()) app.require_subcommand(0, 1);
  for (const CommandSpec& inner : spec.commands) {
    Declare(inner, *app.add_subcommand(inner.name, inner.summary)->group("Commands"), options,
            specs);
  }
}

// The innermost command that was named, or else `app`.
const CLI::App& Chosen(const CLI::App& app) {
  const CLI::App* chosen = &app;
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands()[0];
  return *chosen;
}

// What to say of the first word that nothing took.
std::string Unexpected(const CLI::App& app, const CommandSpec& chosen) {
  const std::string word = app.remaining(/*recurse=*/true).at(0);
  if (word.starts_with('-')) return absl::StrCat("unknown flag ", word);
  return absl::StrCat(chosen.commands.empty() ? "unexpected argument '" : "unknown command '", word,
                      "'");
}

absl::Status WrongCall(const CLI::App& app, std::string_view cause) {
  std::string words;
  for (const CLI::App* at = &Chosen(app); at != nullptr; at = at->get_parent()) {
    words.insert(0, at->get_name() + " ");
  }
  return absl::InvalidArgumentError(absl::StrCat(cause, ": see `", words, "--help`"));
}

bool LacksOperands(const CommandSpec& spec, const Options& options) {
  // An op brings a candidate of its own.
  if (options.measure.op || !options.measure.schedules.empty()) return false;
  return options.operands.empty() &&
         (spec.operand.kind == Operand::kRequired || spec.operand.kind == Operand::kVerbatim);
}

}  // namespace

absl::StatusOr<std::variant<Options, Printout>> ParseFlags(std::span<const std::string> arguments) {
  Options options;
  const CommandSpec program = ProgramGrammar(options);
  CLI::App app(program.summary, program.name);
  app.set_version_flag("--version", absl::StrCat("kdyno ", kVersion, "\n"));
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->column_width(34);
  Specs specs;
  Declare(program, app, options, specs);

  std::vector<std::string> reversed(arguments.rbegin(), arguments.rend());
  if (!reversed.empty() && reversed.back() == "help") {
    reversed.pop_back();
    reversed.insert(reversed.begin(), "--help");
  }
  try {
    app.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    return Printout{app.help()};
  } catch (const CLI::CallForVersion& version) {
    return Printout{version.what()};
  } catch (const CLI::ExtrasError&) {
    return WrongCall(app, Unexpected(app, *specs[&Chosen(app)]));
  } catch (const CLI::ParseError& error) {
    return WrongCall(app, error.what());
  }

  const CLI::App& command = Chosen(app);
  const CommandSpec& spec = *specs[&command];
  if (!spec.commands.empty()) return absl::InvalidArgumentError("name a command\n\n" + app.help());
  options.command = spec.id;
  if (command.get_prefix_command() || command.get_allow_extras()) {
    options.operands = command.remaining();
  }
  if (LacksOperands(spec, options)) return WrongCall(app, spec.operand.placeholder + " is missing");
  return options;
}

}  // namespace kdyno
