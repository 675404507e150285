#ifndef KDYNO_SERVER_WEB_METRICS_H_
#define KDYNO_SERVER_WEB_METRICS_H_

#include <string>

#include "server/queue/census.h"
#include "server/tuning/tunings.h"

namespace kdyno {

inline constexpr char kMetricsType[] = "text/plain; version=0.0.4; charset=utf-8";

// In Prometheus's text format; docs/monitoring.md lists them. Every series is there from the start,
// and no label holds a word of a user's or a worker's, so their number is fixed.
std::string FormatMetrics(const Census& census, const Tunings::Unfinished& tunings);

}  // namespace kdyno

#endif  // KDYNO_SERVER_WEB_METRICS_H_
