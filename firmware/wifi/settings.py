"""Fill this in before copying the folder to the board."""

WIFI_NAME = ""
WIFI_PASSWORD = ""

GATEWAY = "192.168.1.10"
PORT = 8470
TOKEN = ""
"""From the Devices page. Give the device 1 second between messages."""

CUFF_ZERO_COUNTS = 0.0
CUFF_MMHG_PER_COUNT = 0.0
"""From a comparison with a manometer. While this is 0, no pressure is measured."""

BATTERY_VOLTS_PER_COUNT = 2 * 3.3 / 1024
"""For a divider of two equal resistors."""

BACKLOG_FILES = 300
"""Each holds 8 s of ECG in 4 KB of flash."""
