#ifndef KDYNO_CLIENT_CLI_OUTPUT_PLOT_H_
#define KDYNO_CLIENT_CLI_OUTPUT_PLOT_H_

#include <string>

#include "kdyno/v1/tuning.pb.h"

namespace kdyno {

// An SVG element: the best speed so far against trials, with the result as a level line. The page
// gives it its colours, through the classes `grid`, `curve`, `point` and `final`.
std::string ConvergencePlot(const v1::TaskProgress& progress);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_OUTPUT_PLOT_H_
