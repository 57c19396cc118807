"""The bundled circuits, as Blackbird files."""
