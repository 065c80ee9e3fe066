"""The HTTP and WebSocket shell round the analyzer."""
