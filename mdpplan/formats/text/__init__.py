"""What the text formats share: the file as text, the signs of its format, its numbers, names and settings."""
