"""Where measurements go: messages, MQTT, tables, reports and the page."""
