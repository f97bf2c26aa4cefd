"""The ESP32's pins, timer and Wi-Fi. All that can run without them is in the other files.

NEVER connect the node to a patient while it is on USB or a charger: see docs/firmware.md.
"""

import asyncio
import os
import time

import network
import settings
from backlog import Backlog
from machine import RTC, SPI, WDT, Pin, Timer
from node import Node
from sampler import PERIOD_MS, Mcp3008, Sampler
from uplink import Uplink

REJOIN_S = 20


def set_clock(year, month, day, hour, minute, second):
    RTC().datetime((year, month, day, 0, hour, minute, second, 0))


def start_sampling(sampler):
    last = time.ticks_ms()

    def tick(_):
        nonlocal last
        now = time.ticks_ms()
        sampler.tick(time.ticks_diff(now, last))
        last = now

    timer = Timer(0)
    timer.init(period=PERIOD_MS, callback=tick)
    return timer


async def stay_joined():
    wifi = network.WLAN(network.STA_IF)
    while True:
        if not wifi.isconnected():
            wifi.active(False)
            wifi.active(True)
            wifi.connect(settings.WIFI_NAME, settings.WIFI_PASSWORD)
        await asyncio.sleep(REJOIN_S)


async def run():
    # The pull-ups make a loose wire read as a lead off.
    plus, minus = Pin(32, Pin.IN, Pin.PULL_UP), Pin(33, Pin.IN, Pin.PULL_UP)
    spi = SPI(2, baudrate=1_000_000, sck=Pin(18), mosi=Pin(23), miso=Pin(19))
    sampler = Sampler(Mcp3008(spi, Pin(5, Pin.OUT, value=1)), lambda: plus() or minus())
    with open("ca.der", "rb") as file:
        uplink = Uplink(settings.GATEWAY, settings.PORT, settings.TOKEN, file.read(), set_clock)
    boot = int.from_bytes(os.urandom(4), "little")
    node = Node(sampler, Backlog("backlog", boot, settings.BACKLOG_FILES), uplink, settings)
    timer, watchdog = start_sampling(sampler), WDT(timeout=30_000)
    try:
        await asyncio.gather(
            stay_joined(), node.keep_collecting(watchdog.feed), node.keep_sending()
        )
    finally:
        timer.deinit()


asyncio.run(run())
