"""Corn: keypoints, depth, skeleton, traits."""
