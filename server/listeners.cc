#include "server/listeners.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "core/base/logging.h"
#include "core/base/status_macros.h"

namespace kdyno {

absl::StatusOr<Listeners> PrepareListeners(const CoordinatorFlags& flags,
                                           const std::filesystem::path& data_folder,
                                           bool has_tokens) {
  Listeners listeners;
  KDYNO_ASSIGN_OR_RETURN(const Reach reach, TryToListen(flags.listen));
  if (flags.web) {
    KDYNO_ASSIGN_OR_RETURN(listeners.web_reach, TryToListen(*flags.web, "--web"));
  }
  const std::filesystem::path tls =
      flags.tls.empty() ? data_folder / "tls" : std::filesystem::path(flags.tls);
  if (std::error_code ignored; !flags.tls.empty() || std::filesystem::exists(tls, ignored)) {
    KDYNO_ASSIGN_OR_RETURN(listeners.tls, ReadIdentity(tls));
  }
  if (listeners.tls && has_tokens) return listeners;

  const auto permit = [&](const ListenAddress& address, std::string_view harm) {
    const std::string danger = absl::StrCat(
        has_tokens ? "with no TLS, whoever can watch " : "with no tokens, whoever can reach ",
        address.ToString(), " can ", harm);
    if (!flags.allow_insecure) {
      const char* remedy = flags.tokens.empty() ? "run `kdyno init` first" : "give --tls DIR";
      return absl::FailedPreconditionError(
          absl::StrCat(danger, ": ", remedy, ", or give --allow-insecure"));
    }
    Log({LogLevel::kWarning, "insecure", danger, {{"address", address.ToString()}}});
    return absl::OkStatus();
  };
  if (reach == Reach::kNetwork) {
    KDYNO_RETURN_IF_ERROR(
        permit(flags.listen, "run code on the workers and read artifacts and results"));
  }
  if (listeners.web_reach == Reach::kNetwork) {
    KDYNO_RETURN_IF_ERROR(
        permit(*flags.web, has_tokens ? "read tokens and results" : "read everybody's results"));
  }
  return listeners;
}

}  // namespace kdyno
