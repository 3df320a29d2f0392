"""Chips as data: one TOML file per device, each figure with its unit, basis and source."""

from perfmodel.model.device.chip import Device
from perfmodel.model.device.loading import DEFAULT_DEVICE, device_names, load_device, one_device_per_chip

__all__ = ["DEFAULT_DEVICE", "Device", "device_names", "load_device", "one_device_per_chip"]
