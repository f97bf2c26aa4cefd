// A bedside node on an Arduino Uno, which sends fogward's frames over USB at 115200 baud.
// NEVER connect it to a patient while anything joins it to the mains: see docs/firmware.md.

#include <avr/sleep.h>
#include <avr/wdt.h>

#include "adxl345.h"
#include "analog.h"
#include "breathing.h"
#include "cuff.h"
#include "frame.h"
#include "max30102.h"
#include "settings.h"

const uint8_t ECG_PER_FRAME = 10;
const uint8_t BUS_EVERY_MS = 100;
const uint16_t VITALS_EVERY_MS = 1000;

Max30102 finger;
Adxl345 accelerometer;
Cuff cuff(CUFF_PIN);
Breathing breathing;
uint16_t vitalsSent;
uint32_t temperatureSum;
uint16_t temperatureCount;

ISR(TIMER1_COMPA_vect, ISR_NOBLOCK) { analog::sample(); }  // The cuff's bits cannot wait for it.

bool isDue(uint32_t &last, uint16_t everyMs) {
  if (millis() - last < everyMs) return false;
  last += everyMs;
  return true;
}

void takeAnalog() {
  if (analog::waiting() < ECG_PER_FRAME) return;
  const uint16_t first = analog::nextNumber();
  int16_t ecg[ECG_PER_FRAME];
  uint16_t breath = 0;
  for (int16_t &count : ecg) {
    const analog::Sample sample = analog::take();
    count = sample.ecg;
    breath += sample.breath;
    temperatureSum += sample.temperature;
    temperatureCount++;
  }
  breathing.add(float(breath) / ECG_PER_FRAME);
  if (!HAS_ECG) return;
  Frame frame(F("ecg"), first);
  for (const int16_t count : ecg) {
    frame.field();
    if (count != analog::LEAD_OFF) frame.print(count);
  }
}

void sendVitals() {
  if (!HAS_LM35 && !HAS_BREATHING) return;
  // The LM35 gives 10 mV a degree. A count stands for the middle of its step.
  const float counts = temperatureCount ? float(temperatureSum) / temperatureCount : 0;
  const float celsius = (counts + 0.5) * REFERENCE_MV / 1024 / 10;
  temperatureSum = temperatureCount = 0;
  Frame frame(F("vitals"), vitalsSent++);
  if (HAS_LM35) frame.vital(F("temperature"), celsius >= 10 && celsius <= 47 ? celsius : NAN, 1);
  if (HAS_BREATHING) frame.vital(F("resp_rate"), breathing.rate(), 0);
}

void sendPressure() {
  Frame frame(F("vitals"), vitalsSent++);
  frame.vital(F("systolic"), cuff.systolic, 0);
  frame.vital(F("diastolic"), cuff.diastolic, 0);
}

void setup() {
  wdt_enable(WDTO_2S);
  Serial.begin(115200);
  Serial.println();
  Chip::beginBus();
  cuff.begin();
  analog::begin();
}

void loop() {
  static uint32_t busAt, vitalsAt;
  wdt_reset();
  takeAnalog();
  if (cuff.poll()) sendPressure();
  if (isDue(busAt, BUS_EVERY_MS)) {
    finger.poll();
    accelerometer.poll();
  }
  if (isDue(vitalsAt, VITALS_EVERY_MS)) sendVitals();
  sleep_mode();
}
