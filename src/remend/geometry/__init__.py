"""Shapes, poses and the kernels that registration and reassembly share."""
