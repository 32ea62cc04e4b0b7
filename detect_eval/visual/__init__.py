"""Pictures of results: `figures`, `overlay` and `report`, on top of `common`."""
