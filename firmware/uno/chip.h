// A sensor on the I²C bus that queues its samples. One that fails or falls silent is set up again.
#pragma once
#include <Wire.h>

#include "frame.h"

class Chip {
 public:
  static void beginBus() {
    Wire.begin();
    Wire.setWireTimeout(5000, true);  // Microseconds. A loose wire must not stop the ECG.
  }

  void poll() {
    if (!ready) {
      ready = begin();
      idlePolls = 0;
      return;
    }
    const uint8_t queued = waiting(), count = min(queued, MOST_PER_FRAME);
    idlePolls = count ? 0 : idlePolls + 1;
    if (idlePolls > MOST_IDLE_POLLS) ready = false;
    if (!count) return;
    Frame frame(kind(), sent);
    for (uint8_t i = 0; i < count; i++, sent++) {
      uint8_t bytes[SAMPLE_BYTES];
      frame.field();
      if (ready && read(dataRegister, bytes, SAMPLE_BYTES)) print(frame, bytes);
    }
  }

 protected:
  static const uint8_t SAMPLE_BYTES = 6;

  Chip(uint8_t address, uint8_t dataRegister) : address(address), dataRegister(dataRegister) {}

  virtual const __FlashStringHelper *kind() = 0;
  virtual bool begin() = 0;
  virtual uint8_t waiting() = 0;
  virtual void print(Frame &frame, const uint8_t *bytes) = 0;

  bool write(uint8_t reg, uint8_t value) {
    Wire.beginTransmission(address);
    Wire.write(reg);
    Wire.write(value);
    return Wire.endTransmission() == 0;
  }

  bool read(uint8_t reg, uint8_t *bytes, uint8_t count) {
    Wire.beginTransmission(address);
    Wire.write(reg);
    if (Wire.endTransmission(false) || Wire.requestFrom(address, count) != count) {
      ready = false;
      return false;
    }
    while (count--) *bytes++ = Wire.read();
    return true;
  }

  bool holds(uint8_t reg, uint8_t expected) {
    uint8_t value;
    return read(reg, &value, 1) && value == expected;
  }

 private:
  static const uint8_t MOST_PER_FRAME = 10, MOST_IDLE_POLLS = 10;

  const uint8_t address, dataRegister;
  bool ready = false;
  uint8_t idlePolls = 0;
  uint16_t sent = 0;
};
