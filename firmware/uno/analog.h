// Reads the analogue sensors 250 times a second on Timer 1, whatever the loop is busy with.
#pragma once
#include <util/atomic.h>

#include "settings.h"

namespace analog {

const int16_t LEAD_OFF = -1;
const uint8_t HZ = 250, KEPT = 64;

struct Sample {
  int16_t ecg, temperature, breath;
};

Sample ring[KEPT];
volatile uint16_t written;
uint16_t taken;

void begin() {
  analogReference(EXTERNAL);
  // The pull-ups make a loose wire read as a lead off.
  for (const uint8_t pin : LEAD_OFF_PINS) pinMode(pin, INPUT_PULLUP);
  TCCR1A = 0;
  TCCR1B = _BV(WGM12) | _BV(CS11) | _BV(CS10);
  OCR1A = F_CPU / 64 / HZ - 1;
  TCNT1 = 0;
  TIMSK1 = _BV(OCIE1A);
}

void sample() {
  Sample &next = ring[written % KEPT];
  next.ecg = analogRead(ECG_PIN);
  for (const uint8_t pin : LEAD_OFF_PINS)
    if (digitalRead(pin)) next.ecg = LEAD_OFF;
  next.breath = analogRead(BREATH_PIN);
  analogRead(LM35_PIN);  // The LM35 is slow to drain the last pin's charge from the converter.
  next.temperature = analogRead(LM35_PIN);
  written++;
}

// Samples that have been overwritten are skipped, and the gateway sees the jump in their numbers.
uint8_t waiting() {
  uint16_t newest;
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) { newest = written; }
  if (uint16_t(newest - taken) > KEPT - 4) taken = newest - KEPT / 2;
  return newest - taken;
}

uint16_t nextNumber() { return taken; }

Sample take() { return ring[taken++ % KEPT]; }

}  // namespace analog
