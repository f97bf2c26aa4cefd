// Counts breaths from a chest belt or a nasal thermistor, read 25 times a second.
#pragma once
#include <Arduino.h>

class Breathing {
 public:
  void add(float counts) {
    if (isnan(smooth)) smooth = baseline = counts;
    smooth += (counts - smooth) / (0.15 * HZ);
    baseline += (smooth - baseline) / (3.0 * HZ);
    const float swing = smooth - baseline;
    depth += (fabs(swing) - depth) / (8.0 * HZ);
    const float threshold = max(depth / 2, LEAST_COUNTS);
    if (since <= LONGEST) since++;
    if (swing < -threshold) exhaled = true;
    if (swing > threshold && exhaled) {
      exhaled = false;
      breathed();
    }
  }

  // Breaths a minute. NAN until three in a row are alike, and once they stop.
  float rate() const {
    if (known < KEPT || since > LONGEST) return NAN;
    uint16_t sum = 0, shortest = LONGEST, longest = 0;
    for (const uint16_t interval : intervals) {
      sum += interval;
      shortest = min(shortest, interval);
      longest = max(longest, interval);
    }
    if (longest > 2 * shortest || since > 2 * longest) return NAN;
    return 60.0 * HZ * KEPT / sum;
  }

 private:
  static const uint8_t HZ = 25, KEPT = 3;
  static const uint16_t LONGEST = 20 * HZ;
  static constexpr float LEAST_COUNTS = 2;

  float smooth = NAN, baseline = 0, depth = 0;
  bool exhaled = false;
  uint16_t since = LONGEST + 1, intervals[KEPT] = {};
  uint8_t known = 0;

  void breathed() {
    memmove(intervals + 1, intervals, sizeof intervals - sizeof *intervals);
    intervals[0] = since;
    known = since > LONGEST ? 0 : min(known + 1, KEPT);
    since = 0;
  }
};
