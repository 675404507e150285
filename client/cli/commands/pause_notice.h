#ifndef KDYNO_CLIENT_CLI_COMMANDS_PAUSE_NOTICE_H_
#define KDYNO_CLIENT_CLI_COMMANDS_PAUSE_NOTICE_H_

#include <optional>
#include <thread>

#include "client/connection.h"
#include "kdyno/v1/input.pb.h"

namespace kdyno {

// Until the thread is destroyed, says on standard error whenever the workers that match have all
// gone or come to be paused, since the queue may then wait for long. With no `placement`, all
// match.
[[nodiscard]] std::jthread NoticePauses(Connection& connection,
                                        const std::optional<v1::Placement>& placement);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMMANDS_PAUSE_NOTICE_H_
