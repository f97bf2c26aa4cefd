"""Boards on a serial port: the stock Arduino sketches, and our own frames."""

from fogward.devices.serial.reader import Message, Reader, Refusal

__all__ = ["Message", "Reader", "Refusal"]
