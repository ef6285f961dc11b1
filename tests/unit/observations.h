#ifndef P11BENCH_TESTS_UNIT_OBSERVATIONS_H_
#define P11BENCH_TESTS_UNIT_OBSERVATIONS_H_

#include "src/model/observation.h"

namespace p11bench {

// A second's worth of requests that all took `latency`.
inline Observation Steady(int64_t requests, Nanos latency) {
  Observation observation;
  Measurement& measurement = observation.measurement;
  measurement.whole.latency.Add(latency, requests);
  measurement.whole.service.Add(latency, requests);
  measurement.window = kSecond;
  measurement.served.fill(requests / kSlices);
  measurement.workers = measurement.peak_in_flight = 10;
  observation.method.verified = Verified::kOpenssl;
  return observation;
}

}  // namespace p11bench

#endif  // P11BENCH_TESTS_UNIT_OBSERVATIONS_H_
