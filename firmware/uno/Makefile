# Builds the sketch with Debian's gcc-avr and arduino-core-avr. The Arduino IDE needs none of this.
ARDUINO ?= /usr/share/arduino/hardware/arduino/avr
BUILD ?= build
PORT ?= /dev/ttyACM0

VPATH = $(addprefix $(ARDUINO)/,cores/arduino variants/standard libraries/SoftwareSerial/src \
	libraries/Wire/src libraries/Wire/src/utility)
CORE = main wiring wiring_analog wiring_digital hooks abi new Print Stream HardwareSerial \
	HardwareSerial0 WMath SoftwareSerial Wire twi
FLAGS = -mmcu=atmega328p -DF_CPU=16000000L -DARDUINO=10819 -Os -ffunction-sections -fdata-sections \
	$(addprefix -I,$(VPATH))
CXX_FLAGS = $(FLAGS) -std=gnu++11 -fno-exceptions -fno-threadsafe-statics

$(BUILD)/uno.hex: $(BUILD)/uno.elf
	avr-objcopy -O ihex -R .eeprom $< $@

$(BUILD)/uno.elf: $(BUILD)/uno.o $(CORE:%=$(BUILD)/%.o)
	avr-gcc $(FLAGS) -Wl,--gc-sections $^ -lm -o $@
	avr-size $@

$(BUILD)/uno.o: uno.ino $(wildcard *.h) | $(BUILD)
	avr-g++ $(CXX_FLAGS) -Wall -Wextra -Werror -x c++ -c $< -o $@

$(BUILD)/%.o: %.cpp | $(BUILD)
	avr-g++ $(CXX_FLAGS) -w -c $< -o $@

$(BUILD)/%.o: %.c | $(BUILD)
	avr-gcc $(FLAGS) -w -c $< -o $@

$(BUILD):
	mkdir -p $@

.PHONY: upload
upload: $(BUILD)/uno.hex
	avrdude -p atmega328p -c arduino -P $(PORT) -b 115200 -U flash:w:$<:i
