#include "client/cli/output/plot.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

// The edges of the plotting area, in a picture of 860 by 320.
constexpr double kLeft = 70;
constexpr double kRight = 840;
constexpr double kTop = 12;
constexpr double kBottom = 270;

// From zero to a round number, in about five round steps.
class Axis {
 public:
  Axis(double highest, double least_step, double from, double to) : from_(from), to_(to) {
    const double rough = std::max(highest / 6, least_step);
    const double power = std::pow(10, std::floor(std::log10(rough)));
    step_ = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
    steps_ = std::max(1, static_cast<int>(std::ceil(highest / step_)));
  }

  int steps() const { return steps_; }
  double Tick(int step) const { return step * step_; }
  double Place(double value) const { return from_ + (to_ - from_) * value / Tick(steps_); }

 private:
  double from_;
  double to_;
  double step_;
  int steps_;
};

std::string Axes(const Axis& x, const Axis& y, const char* unit) {
  std::string svg;
  for (int i = 0; i <= y.steps(); ++i) {
    absl::StrAppendFormat(
        &svg,
        R"(<path class="grid" d="M%1$g %2$.1fH%3$g"/>)"
        R"(<text x="%1$g" y="%2$.1f" dx="-8" dy="4" text-anchor="end">%4$g</text>)"
        "\n",
        kLeft, y.Place(y.Tick(i)), kRight, y.Tick(i));
  }
  for (int i = 0; i <= x.steps(); ++i) {
    absl::StrAppendFormat(&svg,
                          R"(<path class="grid" d="M%1$.1f %2$gv5"/>)"
                          R"(<text x="%1$.1f" y="%2$g" dy="20" text-anchor="middle">%3$.0f</text>)"
                          "\n",
                          x.Place(x.Tick(i)), kBottom, x.Tick(i));
  }
  absl::StrAppendFormat(
      &svg,
      R"(<text x="%g" y="312" text-anchor="middle">trials</text>)"
      R"svg(<text transform="translate(14 %g) rotate(-90)" text-anchor="middle">%s</text>)svg"
      "\n",
      (kLeft + kRight) / 2, (kTop + kBottom) / 2, unit);
  return svg;
}

}  // namespace

std::string ConvergencePlot(const v1::TaskProgress& progress) {
  // A speed, since a slow first trial would flatten the rest of a curve of times.
  const v1::Record& best = progress.best();
  const bool in_gflops = best.gflops() > 0;
  const double work = in_gflops ? best.gflops() * best.time_s() : 1e-3;
  const auto speed = [work](double time_s) { return time_s > 0 ? work / time_s : 0; };

  double fastest = speed(best.time_s());
  for (const auto& at : progress.improvements()) fastest = std::max(fastest, speed(at.time_s()));
  const auto trials = static_cast<double>(progress.trials());
  const Axis x(trials, 1, kLeft, kRight);
  const Axis y(fastest, 1e-9, kBottom, kTop);

  std::string curve;
  std::string points;
  for (const v1::Improvement& at : progress.improvements()) {
    const double left = x.Place(static_cast<double>(at.trial()));
    const double top = y.Place(speed(at.time_s()));
    curve += curve.empty() ? absl::StrFormat("M%.1f %.1f", left, top)
                           : absl::StrFormat("H%.1fV%.1f", left, top);
    absl::StrAppendFormat(&points,
                          R"(<circle class="point" cx="%.1f" cy="%.1f" r="3.5">)"
                          "<title>%s at trial %d, after %s</title></circle>\n",
                          left, top, FormatSeconds(at.time_s()), at.trial(),
                          FormatSeconds(at.elapsed_s()));
  }
  return absl::StrCat(
      R"(<svg viewBox="0 0 860 320" role="img" aria-label="The best speed so far, by trial">)",
      "\n", Axes(x, y, in_gflops ? "GFLOP/s" : "calls per ms"),
      absl::StrFormat(R"(<path class="final" d="M%g %.1fH%g"/><path class="curve" d="%sH%.1f"/>)",
                      kLeft, y.Place(speed(best.time_s())), kRight, curve, x.Place(trials)),
      "\n", points, "</svg>\n");
}

}  // namespace kdyno
