// What is fitted, and where. The MAX30102, the ADXL345 and the cuff are noticed by themselves.
#pragma once
#include <Arduino.h>

// An analogue pin with nothing on it reads noise, so turn off what is not fitted.
const bool HAS_ECG = true;
const bool HAS_LM35 = true;
const bool HAS_BREATHING = true;

// AREF is wired to the 3.3 V pin. Measure it: 1% is 0.4 °C.
const float REFERENCE_MV = 3300;

const uint8_t ECG_PIN = A0, LM35_PIN = A1, BREATH_PIN = A2;
const uint8_t LEAD_OFF_PINS[] = {10, 11};
const uint8_t CUFF_PIN = 8;
