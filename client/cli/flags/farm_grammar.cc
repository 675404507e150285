#include "client/cli/flags/farm_grammar.h"

#include "client/cli/flags/tune_grammar.h"

namespace kdyno {
namespace {

constexpr char kWaitFooter[] = R"(Example:
  id=$(kdyno tune bert.txt --detach)
  kdyno wait $id --export out)";

constexpr char kAccessFooter[] = R"(Examples, on the coordinator's machine or with an admin's token:
  kdyno access grant ada
  kdyno access set ada --share 2 --daily 8h
  kdyno access list
  kdyno access revoke ada)";

constexpr char kAttachFooter[] = R"(Example, to keep the embedded coordinator for a minute:
  sleep 60 | kdyno attach)";

CommandSpec Access(AccessOptions& access) {
  const Flag role = {"--role", "client|worker|admin|monitor", &access.role, "Default: client"};
  const FlagGroup allowance = {
      "Allowance",
      {
          {"--share", "X", &access.share, "Of a device's time, against others' (default 1)"},
          {"--max-queued", "N", &access.max_queued, "Unfinished inputs (default 1000000)"},
          {"--daily", "TIME", &access.daily_time, "Device time in 24 hours; 0 for no limit"},
      }};
  CommandSpec command = {
      .name = "access", .summary = "Manage users, tokens and quotas", .footer = kAccessFooter};
  command.commands = {
      {"list", Command::kListUsers, "List the users and their tokens"},
      {"grant",
       Command::kGrant,
       "Make a token, and print its secret",
       {Operand::kRequired, "USER", "Who gets it"},
       {{kOwnFlags, {role}}}},
      {"revoke",
       Command::kRevoke,
       "Make tokens useless, and end their calls",
       {Operand::kRequired, "ID", "A token's id, or a user for all of its tokens"}},
      {"set",
       Command::kSetAllowance,
       "Change users' shares or quotas",
       {Operand::kRequired, "USER", "Whose"},
       {allowance}},
  };
  for (CommandSpec& inner : command.commands) inner.footer = kAccessFooter;
  return command;
}

}  // namespace

std::vector<CommandSpec> JobGrammar(Options& options) {
  const Operand ids = {Operand::kRequired, "ID", "A future's id, a batch's, or a tuning job's"};
  const FlagGroup listing = {
      kOwnFlags,
      {
          {"--limit", "N", &options.limit, "How many (default 20)"},
          {"--unfinished", "", &options.unfinished, "Only those with work left"},
      }};
  return {
      {"wait",
       Command::kWait,
       "Wait for futures or a tuning job, and print the results",
       ids,
       {ResultFlags("A tuning job's result", options)},
       kWaitFooter},
      {.name = "cancel",
       .id = Command::kCancel,
       .summary = "Cancel futures, or a tuning job, which keeps its best",
       .operand = ids,
       .footer = "Example:\n  kdyno cancel $(kdyno tune bert.txt --detach)"},
      {.name = "jobs",
       .id = Command::kJobs,
       .summary = "List batches and tuning jobs, newest first",
       .groups = {listing},
       .footer = "Example:\n  kdyno jobs --unfinished"},
  };
}

std::vector<CommandSpec> FarmGrammar(Options& options) {
  const Operand passed_on = {Operand::kPassedOn};
  const Operand workers = {Operand::kRequired, "WORKER", "A name from `kdyno workers`"};
  return {
      {"serve", Command::kServe, "Run a coordinator", passed_on},
      {"worker", Command::kWorker, "Run a worker", passed_on},
      {"init", Command::kInit, "Make a coordinator's certificate and first tokens", passed_on},
      {"backup", Command::kBackUp, "Copy a coordinator's data folder, while it runs", passed_on},
      Access(options.access),
      {.name = "workers",
       .id = Command::kWorkers,
       .summary = "List the connected workers",
       .footer = "Example:\n  kdyno workers --coordinator farm.example.org:50051"},
      {.name = "drain",
       .id = Command::kDrain,
       .summary = "Give a worker no more work, and wait until it has none",
       .operand = workers,
       .footer = "Example:\n  kdyno drain board-3"},
      {.name = "resume",
       .id = Command::kResume,
       .summary = "Give a drained or paused worker work again",
       .operand = workers,
       .footer = "Example:\n  kdyno resume board-3"},
      {.name = "attach",
       .id = Command::kAttach,
       .summary = "Print the coordinator's address, and keep it alive until standard input closes",
       .footer = kAttachFooter},
  };
}

}  // namespace kdyno
