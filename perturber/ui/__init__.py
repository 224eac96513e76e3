"""The playground: Dash lays the page out, and a WebSocket keeps it live."""
