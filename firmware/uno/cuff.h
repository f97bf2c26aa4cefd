// A blood-pressure module that prints `129, 107, 095` at 9600 baud after each measurement.
#pragma once
#include <SoftwareSerial.h>

class Cuff {
 public:
  uint16_t systolic, diastolic;

  explicit Cuff(uint8_t pin) : port(pin, UNUSED_PIN) {}

  void begin() { port.begin(9600); }

  // Say whether a new measurement has come.
  bool poll() {
    while (port.available()) {
      const char next = port.read();
      if (next == '\r' || next == '\n') {
        const bool whole = isMeasurement();
        length = 0;
        if (whole) return true;
      } else if (next != ' ' && length < sizeof line) {
        line[length++] = next;
      }
    }
    return false;
  }

 private:
  static const uint8_t UNUSED_PIN = 9, LENGTH = 11;

  SoftwareSerial port;
  char line[LENGTH + 1];
  uint8_t length = 0;

  // It has no checksum, so nothing but three numbers of three digits will do.
  bool isMeasurement() {
    if (length != LENGTH) return false;
    for (uint8_t i = 0; i < LENGTH; i++)
      if (i % 4 == 3 ? line[i] != ',' : !isdigit(line[i])) return false;
    systolic = atoi(line);
    diastolic = atoi(line + 4);
    return diastolic > 0 && systolic > diastolic;
  }
};
