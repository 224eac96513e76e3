"""Measurements that need a browser, another library or much time."""
