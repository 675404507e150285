#include "server/queue/shares.h"

#include <algorithm>

namespace kdyno {

Shares::Rank Shares::RankOf(const std::string& user, const std::string& device_model) const {
  // Rounding must not keep a refunded turn from being a tie.
  constexpr double kLevel = 1e-6;
  const auto model = models_.find(device_model);
  if (model == models_.end()) return {};
  const auto account = model->second.accounts.find(user);
  if (account == model->second.accounts.end()) return {};
  const auto [seconds, last_turn] = account->second;
  return {std::max(0.0, seconds - model->second.clock - kLevel), last_turn};
}

void Shares::Charge(const std::string& user, const std::string& device_model, double seconds) {
  Model& model = models_[device_model];
  Rank& account = model.accounts[user];
  model.clock = std::max(model.clock, account.first);
  account = {model.clock + seconds / share_of_(user), ++turns_};
}

void Shares::Correct(const std::string& user, const std::string& device_model, double seconds) {
  models_[device_model].accounts[user].first += seconds / share_of_(user);
}

}  // namespace kdyno
