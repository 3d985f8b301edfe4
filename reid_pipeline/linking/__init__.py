"""The one loop between the cameras and the results: outbox -> store -> linker -> events."""
