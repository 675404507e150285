#include "core/search/model/features.h"

#include <algorithm>
#include <cmath>

#include "core/search/model/profile.h"

namespace kdyno::search {
namespace {

// A core starts two loads and two operations in a cycle, and an addition takes four.
constexpr double kPorts = 2;
constexpr double kLatency = 4;
// Hardware prefetchers follow only strides shorter than this.
constexpr double kFarBytes = 2048;

// One run of the unrolled and vectorized loops just around a statement, in instructions.
struct Body {
  size_t level;  // The first of those loops.
  double runs = 1;
  double vectors = 1;
  double operations = 0;
  double loads = 0;
  double stores = 0;
  double accumulators = 0;
  double registers = 0;
  double unrolled_terms = 1;
  double cycles = 0;
  bool scalar = false;
  bool gathers = false;
  bool masked = false;
};

Body BodyOf(const Site& site, const Machine& machine) {
  const std::vector<Site::Level>& levels = site.levels;
  Body body = {.level = levels.size()};
  while (body.level > 0 && IsExpanded(levels[body.level - 1].type)) --body.level;
  for (size_t i = 0; i < body.level; ++i) body.runs *= levels[i].trips;

  const bool vectorized = !levels.empty() && levels.back().type == IterType::kVectorized;
  const double lanes = vectorized ? levels.back().trips : 1;
  const int64_t widest =
      std::ranges::max(site.accesses, {}, &Site::Access::element_bytes).element_bytes;
  const double filled = lanes * widest / machine.vector_bytes;
  body.vectors = std::ceil(filled);
  body.scalar = !vectorized && !site.intrinsic;
  body.masked = site.guarded || (vectorized && filled != body.vectors);

  double copies = 1;
  const size_t unrolled_end = levels.size() - vectorized;
  for (size_t i = body.level; i < unrolled_end; ++i) copies *= levels[i].trips;
  body.operations = copies * body.vectors * site.operations;

  for (const Site::Access& access : site.accesses) {
    double distinct = 1;
    for (size_t i = body.level; i < unrolled_end; ++i) {
      if (access.strides[i] > 0) distinct *= levels[i].trips;
    }
    const bool is_write = &access == &site.accesses.front();
    if (is_write) body.unrolled_terms = copies / distinct;
    const double step = vectorized ? access.strides.back() : 0;
    const bool gathers = step > access.element_bytes;
    body.gathers |= gathers;
    distinct *= gathers ? lanes : step > 0 ? body.vectors : 1;
    // What the loop around the body does not change stays in registers.
    const bool held = body.level > 0 && access.strides[body.level - 1] == 0;
    if (held) {
      body.registers += distinct;
      if (is_write) body.accumulators = distinct;
    } else if (is_write) {
      body.stores += distinct;
      if (site.accumulates) body.loads += distinct;
    } else {
      body.loads += distinct;
      body.registers += step > 0 ? body.vectors : 1;
    }
  }
  const double spills =
      std::clamp(body.registers - machine.vector_registers, 0.0, body.accumulators) *
      body.unrolled_terms;
  body.loads += spills;
  body.stores += spills;
  const double chain = body.accumulators > 0 ? kLatency * body.unrolled_terms : 0;
  body.cycles = std::max({body.operations / kPorts, body.loads / kPorts, body.stores, chain}) +
                (body.loads + 2) / 16;
  return body;
}

// For each level, and for the statement itself.
std::vector<double> FootprintsOf(const Site& site) {
  std::vector<double> footprints(site.levels.size() + 1);
  for (size_t level = 0; level < footprints.size(); ++level) {
    for (const Site::Access& access : site.accesses) {
      footprints[level] += access.Footprint(level, site.levels);
    }
  }
  return footprints;
}

// A loop brings its footprint in once, if what one iteration touches fits.
void AddTraffic(const Site& site, const Body& body, const Machine& machine, double work,
                Features& features) {
  const std::vector<double> footprints = FootprintsOf(site);
  const int64_t caches[] = {machine.caches.l1, machine.caches.l2, machine.caches.l3};
  for (size_t cache = 0; cache < std::size(caches); ++cache) {
    size_t level = 0;
    double runs = 1;
    while (level < site.levels.size() && footprints[level + 1] > 0.75 * caches[cache]) {
      runs *= site.levels[level++].trips;
    }
    for (const Site::Access& access : site.accesses) {
      if (access.temporary && access.buffer_bytes <= caches[cache] / 2) continue;
      const double bytes = runs * access.Footprint(level, site.levels) / work;
      features.traffic[cache] += bytes;
      if (cache == 0 && body.level > 0 && access.strides[body.level - 1] >= kFarBytes) {
        features.far_traffic += bytes;
      }
    }
  }
}

void DescribeHottest(const Site& site, const Body& body, const Machine& machine,
                     Features& features) {
  features.vectors = body.vectors;
  features.body_operations = body.operations;
  features.accumulators = body.accumulators;
  features.register_pressure = body.registers / machine.vector_registers;
  features.loads_per_operation = body.loads / std::max(1.0, body.operations);
  features.unrolled_terms = body.unrolled_terms;
  for (const Site::Access& access : site.accesses) {
    double streams = 1;
    for (size_t i = body.level; i < site.levels.size(); ++i) {
      if (access.strides[i] >= kFarBytes / 4) streams *= site.levels[i].trips;
    }
    features.streams += streams;
    if (body.level > 0) {
      features.widest_stride =
          std::max<float>(features.widest_stride, access.strides[body.level - 1]);
    }
  }

  const std::vector<double> footprints = FootprintsOf(site);
  double executions = site.Executions() / body.runs;
  size_t level = body.level;
  for (size_t i = 0; i < features.trips.size(); ++i) {
    features.trips[i] = level > 0 ? site.levels[--level].trips : 1;
    executions *= features.trips[i];
    features.footprints[i] = footprints[level] / machine.caches.l1;
    features.reuse[i] = executions / footprints[level];
  }

  features.imbalance = machine.threads;
  double launches = 1;
  for (const Site::Level& outer : site.levels) {
    if (outer.type == IterType::kParallel) {
      features.tasks_per_thread = outer.trips / machine.threads;
      features.imbalance = std::ceil(features.tasks_per_thread) / features.tasks_per_thread;
      features.cycles_per_launch = body.runs * body.cycles / launches;
    }
    launches *= outer.trips;
  }
}

}  // namespace

Features FeaturesOf(const Computation& computation) {
  double bytes = 0;
  for (const Tensor& tensor : computation.Arguments()) {
    bytes += 1.0 * tensor.elements() * InfoOf(tensor.dtype).size;
  }
  // One that only moves data has no operations.
  const double work = std::max(computation.Operations(), bytes / 8);
  return {.operations = static_cast<float>(work),
          .operations_per_byte = static_cast<float>(work / bytes)};
}

Features FeaturesOf(const Program& program, const Computation& computation,
                    const Machine& machine) {
  Features features = FeaturesOf(computation);
  const double work = features.operations;
  const Profile profile = ProfileOf(program);
  features.prefetches = profile.prefetches / work;
  features.temporary_bytes = profile.temporary_bytes / machine.caches.l2;
  features.statements = profile.statements;

  const Site* hottest = nullptr;
  for (const Site& site : profile.sites) {
    const Body body = BodyOf(site, machine);
    const double runs = body.runs / work;
    const float cycles = runs * body.cycles;
    features.cycles += cycles;
    features.instructions += runs * (body.operations + body.loads + body.stores);
    features.loads += runs * body.loads;
    features.stores += runs * body.stores;
    if (site.operations == 0) features.copy_cycles += cycles;
    if (body.scalar) features.scalar_share += cycles;
    if (body.gathers) features.gather_share += cycles;
    if (body.masked) features.masked_share += cycles;
    if (std::ranges::count(site.levels, IterType::kParallel, &Site::Level::type) > 0) {
      features.parallel_share += cycles;
    }
    if (cycles > features.hot_share) {
      features.hot_share = cycles;
      hottest = &site;
    }
    AddTraffic(site, body, machine, work, features);
  }
  if (hottest == nullptr) return features;
  for (float* share : {&features.scalar_share, &features.gather_share, &features.masked_share,
                       &features.hot_share, &features.parallel_share}) {
    *share /= features.cycles;
  }
  DescribeHottest(*hottest, BodyOf(*hottest, machine), machine, features);
  return features;
}

}  // namespace kdyno::search
