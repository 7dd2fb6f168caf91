"""Group detections into fires, and work out their shapes and figures."""
