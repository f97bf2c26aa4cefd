// Writes one frame, `$kind,number,field,...*CRC`. It ends when the Frame goes out of scope.
#pragma once
#include <Arduino.h>
#include <util/crc16.h>

class Frame : public Print {
 public:
  Frame(const __FlashStringHelper *kind, uint16_t number) {
    Serial.write('$');
    print(kind);
    field();
    print(number);
  }

  ~Frame() {
    Serial.write('*');
    for (int8_t shift = 12; shift >= 0; shift -= 4) Serial.print(crc >> shift & 15, HEX);
    Serial.println();
  }

  void field() { write(','); }

  // NAN is sent as nothing, which means no signal.
  void vital(const __FlashStringHelper *name, float value, uint8_t decimals) {
    field();
    print(name);
    write('=');
    if (!isnan(value)) print(value, decimals);
  }

  size_t write(uint8_t byte) override {
    crc = _crc_xmodem_update(crc, byte);
    return Serial.write(byte);
  }

 private:
  uint16_t crc = 0xFFFF;
};
