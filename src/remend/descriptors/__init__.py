"""DIP descriptors: scale, surfaces, patches, describing."""
