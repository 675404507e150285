#ifndef KDYNO_CORE_BASE_NEAR_MISS_H_
#define KDYNO_CORE_BASE_NEAR_MISS_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kdyno {

// The name that `word` most likely stands for, if any is close: a slip of a few letters, or the
// end of a long name, as "h100" is of "nvidia/nvidia-h100".
std::optional<std::string> NearMiss(std::string_view word, std::span<const std::string> names);

// "did you mean 'NAME'?" for a near miss, else `otherwise`.
std::string Suggest(std::string_view word, std::span<const std::string> names,
                    std::string_view otherwise);

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_NEAR_MISS_H_
