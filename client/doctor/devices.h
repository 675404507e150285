// The checks of the devices that a machine may do without.
#ifndef KDYNO_CLIENT_DOCTOR_DEVICES_H_
#define KDYNO_CLIENT_DOCTOR_DEVICES_H_

#include <stop_token>

#include "client/doctor/finding.h"
#include "client/doctor/private_farm.h"

namespace kdyno {

Finding CheckGpu(const PrivateFarm& farm, const std::stop_token& stop);
Finding CheckQemu(const PrivateFarm& farm);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_DOCTOR_DEVICES_H_
