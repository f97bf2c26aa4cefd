// The MAX30102's red and infrared light, 50 times a second. The gateway finds the pulse and SpO2.
#pragma once
#include "chip.h"

class Max30102 : public Chip {
 public:
  Max30102() : Chip(0x57, FIFO_DATA) {}

 private:
  enum : uint8_t {
    WRITE_POINTER = 0x04, OVERFLOWS, READ_POINTER, FIFO_DATA, FIFO_CONFIG, MODE, SPO2_CONFIG,
    RED_CURRENT = 0x0C, IR_CURRENT, PART_ID = 0xFF,
  };

  const __FlashStringHelper *kind() override { return F("ppg"); }

  bool begin() override {
    return holds(PART_ID, 0x15) &&
           write(FIFO_CONFIG, 0x30) &&  // The mean of two samples; the oldest are overwritten.
           write(SPO2_CONFIG, 0x27) &&  // 4096 nA full scale, 100 a second, 18 bits.
           write(RED_CURRENT, 0x24) && write(IR_CURRENT, 0x24) &&  // 7 mA.
           write(WRITE_POINTER, 0) && write(OVERFLOWS, 0) && write(READ_POINTER, 0) &&
           write(MODE, 0x03);  // Red, then infrared.
  }

  uint8_t waiting() override {
    uint8_t pointers[3];
    return read(WRITE_POINTER, pointers, 3) ? (pointers[0] - pointers[2]) & 31 : 0;
  }

  void print(Frame &frame, const uint8_t *bytes) override {
    frame.print(light(bytes));
    frame.write(':');
    frame.print(light(bytes + 3));
  }

  static uint32_t light(const uint8_t *bytes) {
    return uint32_t(bytes[0] & 3) << 16 | uint16_t(bytes[1]) << 8 | bytes[2];
  }
};
