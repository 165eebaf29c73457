"""An audit: its checks, gates, replay, folder and page."""
