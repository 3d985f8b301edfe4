"""Sending the activity log to MQTT brokers and webhooks: at least once, in order, and across restarts."""
