#ifndef KDYNO_SERVER_QUEUE_SHARES_H_
#define KDYNO_SERVER_QUEUE_SHARES_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>

namespace kdyno {

// Whose turn it is on each device model, by start-time fair queuing.
//
// A user's account holds the device-seconds that it was given, over its share. A model's clock is
// where the account stood of whoever was served last. An account that is behind the clock counts as
// level with it, so time that a user leaves unused is not saved up. Not thread-safe.
class Shares {
 public:
  using ShareOf = std::function<double(const std::string& user)>;

  explicit Shares(ShareOf share_of) : share_of_(std::move(share_of)) {}

  // The least goes first: how far ahead of the clock it is, and then when it was last served.
  using Rank = std::pair<double, int64_t>;
  Rank RankOf(const std::string& user, const std::string& device_model) const;

  // Gives a turn, at what it is expected to take.
  void Charge(const std::string& user, const std::string& device_model, double seconds);
  // Adds what that turn took beyond its charge, which may be negative.
  void Correct(const std::string& user, const std::string& device_model, double seconds);

 private:
  struct Model {
    double clock = 0;
    std::map<std::string, Rank> accounts;
  };

  const ShareOf share_of_;
  std::map<std::string, Model> models_;
  int64_t turns_ = 0;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_SHARES_H_
