"""The release archives and the wheel: `./dev package`, and what pip and CMake call."""
