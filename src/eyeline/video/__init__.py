"""From videos, pictures and folders to frames."""
