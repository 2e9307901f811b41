"""Results as people and programs read them: tables, JSON, worked steps and plots."""
