#ifndef KDYNO_CORE_SCHEDULE_SPECIALIZE_EDGES_H_
#define KDYNO_CORE_SCHEDULE_SPECIALIZE_EDGES_H_

#include "core/schedule/program.h"

namespace kdyno {

// Takes conditions out of unrolled and vectorized loops, by giving a tile at an edge code of its
// own. With 20 rows in tiles of 6,
//
//   for i0 in 0..4:                          for i0 in 0..4:
//     unrolled for i1 in 0..6:                 if i0 * 6 < 15:
//       if i0 * 6 + i1 < 20: ...      =>         unrolled for i1 in 0..6: ...
//                                              else:
//                                                unrolled for i1 in 0..6: if i1 < 2: ...
//
// The borders of a padded tensor are treated alike. It stops before the code grows too large.
Block SpecializeEdges(const Block& block);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_SPECIALIZE_EDGES_H_
