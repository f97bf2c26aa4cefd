// The ADXL345's three axes in mg, 50 times a second. The gateway finds falls and steps.
#pragma once
#include "chip.h"

class Adxl345 : public Chip {
 public:
  Adxl345() : Chip(0x53, DATA) {}

 private:
  enum : uint8_t {
    DEVICE_ID = 0x00, RATE = 0x2C, POWER, FORMAT = 0x31, DATA, FIFO_CONTROL = 0x38, FIFO_STATUS,
  };

  const __FlashStringHelper *kind() override { return F("motion"); }

  bool begin() override {
    return holds(DEVICE_ID, 0xE5) &&
           write(RATE, 0x09) &&                                    // 50 a second.
           write(FORMAT, 0x0B) &&                                  // ±16 g, 256 counts to a g.
           write(FIFO_CONTROL, 0) && write(FIFO_CONTROL, 0x80) &&  // Empty the queue, then stream.
           write(POWER, 0x08);
  }

  uint8_t waiting() override {
    uint8_t status;
    return read(FIFO_STATUS, &status, 1) ? status & 63 : 0;
  }

  void print(Frame &frame, const uint8_t *bytes) override {
    for (uint8_t i = 0; i < SAMPLE_BYTES; i += 2) {
      if (i) frame.write(':');
      frame.print(int16_t(word(bytes[i + 1], bytes[i])) * 1000L / 256);
    }
  }
};
