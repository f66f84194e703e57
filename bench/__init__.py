"""The benchmark and the demonstration. Each suite_NAME.py adds a suite by defining rows()."""
