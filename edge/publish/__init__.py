"""Messages, the store and MQTT."""
