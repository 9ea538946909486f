"""Breaking, wearing and scanning shapes."""
