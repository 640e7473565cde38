"""Where documents are published, and which document an address names."""
