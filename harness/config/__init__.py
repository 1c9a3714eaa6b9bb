"""Settings, and the folders where a user's data lives."""

from harness.config.folders import cache_folder, config_folder, data_folder, shipped_folder
from harness.config.loading import load_settings
from harness.config.settings import Settings

__all__ = ["Settings", "cache_folder", "config_folder", "data_folder", "load_settings", "shipped_folder"]
