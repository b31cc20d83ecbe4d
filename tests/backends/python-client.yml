# Formatting the client would only take time.
post_hooks: []
# The manual mentions the warning about /metrics. Any other fails the test.
content_type_overrides:
  application/openmetrics-text: text/plain
